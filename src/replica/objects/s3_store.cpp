#include "replica/objects/s3_store.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <map>
#include <utility>

#include "base/crypto.hpp"
#include "base/expect.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "replica/objects/s3_client.hpp"
#include "replica/objects/s3_listing.hpp"

namespace outboxd {
namespace {

using Kind = ObjectFault::Kind;

/// Most callers want only a name or two, and a link may be metered.
constexpr int first_page_keys = 8;
constexpr int page_keys = 1000;
/// A full page of the longest keys, encoded.
constexpr std::size_t page_bytes_max = 4 * mib;
/// A page may be empty and not the last, as among delete markers, but not for ever.
constexpr int empty_pages_max = 1000;

std::string md5(std::string_view bytes) {
  std::string digest(16, '\0');
  EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr, EVP_md5(), nullptr);
  return digest;
}

/// A refusal of what only a bucket with versions needs gets a hint of its own.
ObjectFault about_versions(ObjectFault fault) {
  if (fault.kind == Kind::away) return fault;
  fault.hint =
      "The bucket keeps versions. Allow s3:ListBucketVersions and s3:DeleteObjectVersion, and let no Object Lock "
      "outlast keep.";
  return fault;
}

class S3Store final : public ObjectStore {
 public:
  S3Store(const ObjectLocation& location, std::function<EgressPolicy()> egress, Stop stop)
      : url_(location.url),
        root_(location.path.empty() ? "" : location.path + '/'),
        client_(location, std::move(egress), std::move(stop)) {}

  void put(const std::string& name, std::string_view bytes) override {
    S3Request request = about(name, "write", "PUT");
    request.body = bytes;
    // A bucket with Object Lock demands it.
    request.begin_try = [digest = base64_encode(md5(bytes))] { return HeadersToSign{{"content-md5", digest}}; };
    require_object(request, client_.call(request));
  }

  void get(const std::string& name, const ByteSink& out) override {
    std::size_t given = 0;
    // How far the try under way has come.
    std::optional<std::size_t> position;
    S3Request request = about(name, "read", "GET");
    request.begin_try = [&] {
      position.reset();
      return given == 0 ? HeadersToSign() : HeadersToSign{{"range", fmt::format("bytes={}-", given)}};
    };
    request.on_body = [&](const BlockingReply& reply, std::string_view bytes) {
      require_object(request, reply);
      // A server may ignore the range.
      const std::size_t start = position.value_or(reply.status == 206 ? given : 0);
      position = start + bytes.size();
      if (*position <= given) return;
      out(bytes.substr(given - start));
      given = *position;
    };
    while (true) {
      const std::size_t before = given;
      try {
        require_object(request, client_.call(request));
        return;
      } catch (const ObjectFault& fault) {
        // A link that breaks often still gets there, as long as each round brings something.
        if (fault.kind != Kind::away || given == before) throw;
      }
    }
  }

  void list(const std::string& prefix, const std::string& after, const Visit& visit) override {
    // MinIO refuses a start that lies outside the prefix.
    const bool starts_within = !after.empty() && after.starts_with(prefix);
    if (!starts_within && after > prefix) return;
    std::string last = root_ + after;
    list_pages(S3Page::Of::objects, prefix, starts_within ? after : "", [&](const S3Page& page) {
      for (const S3Page::Entry& entry : page.entries) {
        if (entry.key == root_) continue;
        if (entry.key <= last || !entry.key.starts_with(root_ + prefix)) throw out_of_order();
        last = entry.key;
        if (!visit({entry.key.substr(root_.size()), entry.bytes})) return false;
      }
      return true;
    });
  }

  void remove(const std::string& name) override {
    const BlockingReply reply = call_delete(about(name, "remove", "DELETE"));
    const auto marker = reply.headers.find("x-amz-delete-marker");
    if (marker != reply.headers.end() && marker->second == "true") has_left_marker_ = true;
  }

  bool may_keep_versions(const std::string& sample) override {
    if (has_left_marker_) return true;
    try {
      list_pages(S3Page::Of::versions, sample, "", [](const S3Page& /*page*/) { return false; });
      return true;
    } catch (const ObjectFault& fault) {
      // Such a server may give its objects a version id all the same.
      if (fault.kind == Kind::unsupported) return false;
      if (fault.kind != Kind::refused) throw;
    }
    // A bucket without versions needs no right to list them, and its objects show which kind it is.
    S3Request request = about(sample, "read", "GET");
    request.begin_try = [] { return HeadersToSign{{"range", "bytes=0-0"}}; };
    request.on_body = [](const BlockingReply& /*reply*/, std::string_view /*bytes*/) {};
    const BlockingReply reply = client_.call(request);
    require_object(request, reply);
    return reply.headers.contains("x-amz-version-id");
  }

  void list_versions(const std::string& prefix, const std::string& after, const VisitVersions& visit) override try {
    std::map<std::string, ObjectVersions> gathered;
    std::string last = root_ + after;
    list_pages(S3Page::Of::versions, prefix, after, [&](const S3Page& page) {
      for (const S3Page::Entry& entry : page.entries) {
        // Some servers begin with the key that they were asked to start after.
        if (entry.key == root_ + after) continue;
        if (entry.key <= last || !entry.key.starts_with(root_ + prefix)) throw out_of_order();
        ObjectVersions& versions = gathered[entry.key];
        versions.name = entry.key.substr(root_.size());
        if (!entry.is_latest) versions.earlier.push_back(entry.version_id);
        if (entry.is_latest && entry.is_delete_marker) versions.marker = entry.version_id;
      }
      // The last key may go on in the next page, which is asked for by one of its versions.
      while (gathered.size() > (page.is_truncated ? 1U : 0U)) {
        const auto whole = gathered.extract(gathered.begin());
        last = whole.key();
        if (!visit(whole.mapped())) return false;
      }
      return true;
    });
  } catch (const ObjectFault& fault) {
    throw about_versions(fault);
  }

  void purge(const ObjectVersions& hidden) override try {
    expect(!hidden.marker.empty(), "only a hidden object is purged");
    S3Request request = about(hidden.name, "remove a version of", "DELETE");
    const auto remove_version = [&](const std::string& id) {
      request.query["versionId"] = id;
      call_delete(request);
    };
    for (const std::string& id : hidden.earlier) remove_version(id);
    // Last, since without it the object would be back.
    remove_version(hidden.marker);
  } catch (const ObjectFault& fault) {
    throw about_versions(fault);
  }

 private:
  S3Request about(const std::string& name, std::string_view verb, std::string method) const {
    return {fmt::format("{} {}/{}", verb, url_, printable(name)), std::move(method), root_ + name};
  }

  BlockingReply call_delete(const S3Request& request) try {
    BlockingReply reply = client_.call(request);
    if (is_web_page(reply) && !reply.body.empty()) throw not_s3(request);
    return reply;
  } catch (const ObjectFault& fault) {
    // Amazon answers 204 for what is not there, and some others 404.
    if (fault.kind != Kind::missing) throw;
    return {};
  }

  /// Gives `take` each page, until it returns false.
  void list_pages(S3Page::Of kind, const std::string& prefix, const std::string& after,
                  const std::function<bool(const S3Page&)>& take) {
    const bool of_versions = kind == S3Page::Of::versions;
    // Encoded, since others' keys may hold characters that XML cannot.
    std::map<std::string, std::string> common{{"encoding-type", "url"}};
    common.emplace(of_versions ? "versions" : "list-type", of_versions ? "" : "2");
    if (!root_.empty() || !prefix.empty()) common["prefix"] = root_ + prefix;
    // Each page's place replaces the last: some servers refuse a start-after beside a continuation-token.
    std::map<std::string, std::string> place;
    if (!after.empty()) place[of_versions ? "key-marker" : "start-after"] = root_ + after;

    S3Request request{.action = (of_versions ? "list the versions in " : "list ") + url_, .method = "GET"};
    for (int keys = first_page_keys, empty_pages = 0; empty_pages < empty_pages_max; keys = page_keys) {
      request.query = common;
      request.query.insert(place.begin(), place.end());
      request.query["max-keys"] = std::to_string(keys);
      const S3Page page = fetch_page(request, kind);
      if (!take(page) || !page.is_truncated) return;
      if (page.next.empty() || page.next == place) break;
      place = page.next;
      empty_pages = page.entries.empty() ? empty_pages + 1 : 0;
    }
    throw out_of_order();
  }

  S3Page fetch_page(S3Request request, S3Page::Of kind) {
    std::string document;
    request.begin_try = [&] {
      document.clear();
      return HeadersToSign();
    };
    request.on_body = [&](const BlockingReply& /*reply*/, std::string_view bytes) {
      if (document.size() + bytes.size() > page_bytes_max) throw not_s3(request);
      document += bytes;
    };
    client_.call(request);
    auto page = S3Page::read(document, kind);
    if (!page) throw not_s3(request);
    return std::move(*page);
  }

  static bool is_web_page(const BlockingReply& reply) {
    const auto type = reply.headers.find("content-type");
    return type != reply.headers.end() && type->second.starts_with("text/html");
  }

  /// A captive portal also answers 200, and its page must not pass for a stored object, or for a damaged one.
  static void require_object(const S3Request& request, const BlockingReply& reply) {
    if (!reply.headers.contains("etag") || (is_web_page(reply) && request.method == "GET")) throw not_s3(request);
  }

  static ObjectFault not_s3(const S3Request& request) {
    return {Kind::refused, fmt::format("Cannot {}: the reply is not an S3 server's", request.action),
            "Check endpoint and addressing, and that the network has no login page."};
  }

  ObjectFault out_of_order() const {
    return {Kind::refused, fmt::format("Cannot list {}: the server does not list in order, page by page", url_),
            "It must support ListObjectsV2. Amazon's directory buckets list in no order."};
  }

  std::string url_;
  /// What every key of ours starts with.
  std::string root_;
  S3Client client_;
  bool has_left_marker_ = false;
};

}  // namespace

std::unique_ptr<ObjectStore> open_s3_store(const ObjectLocation& location, std::function<EgressPolicy()> egress,
                                           ObjectStore::Stop stop) {
  return std::make_unique<S3Store>(location, std::move(egress), std::move(stop));
}

}  // namespace outboxd
