#include "replica/objects/s3_store.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <utility>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "replica/objects/s3_client.hpp"
#include "replica/objects/xml.hpp"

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

struct Page {
  /// By their whole keys.
  std::vector<ListedObject> objects;
  bool is_truncated = false;
  std::string next_token;
};

/// Empty unless it is a whole listing: anything else must not pass for an empty bucket.
std::optional<Page> read_page(std::string_view document) {
  Page page;
  ListedObject object;
  bool is_listing = false;
  bool is_encoded = false;
  const bool is_whole = read_xml(document, [&](std::string_view path, std::string_view text) {
    if (path == "ListBucketResult/Contents/Key") object.name = text;
    if (path == "ListBucketResult/Contents/Size") object.bytes = parse_integer(text).value_or(0);
    if (path == "ListBucketResult/Contents") page.objects.push_back(std::exchange(object, {}));
    if (path == "ListBucketResult/IsTruncated") page.is_truncated = text == "true";
    if (path == "ListBucketResult/NextContinuationToken") page.next_token = text;
    if (path == "ListBucketResult/EncodingType") is_encoded = text == "url";
    is_listing = path == "ListBucketResult";
  });
  if (!is_whole || !is_listing) return std::nullopt;
  for (ListedObject& each : page.objects) {
    if (!is_encoded) break;
    std::ranges::replace(each.name, '+', ' ');
    each.name = percent_decode(each.name).value_or(each.name);
  }
  return page;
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
    S3Request request{.action = "list " + url_, .method = "GET"};
    // Encoded, since others' keys may hold characters that XML cannot.
    request.query = {{"list-type", "2"}, {"encoding-type", "url"}, {"max-keys", std::to_string(first_page_keys)}};
    if (!root_.empty() || !prefix.empty()) request.query["prefix"] = root_ + prefix;
    // MinIO refuses a start that lies outside the prefix.
    if (after.starts_with(prefix) && !after.empty()) {
      request.query["start-after"] = root_ + after;
    } else if (after > prefix) {
      return;
    }
    std::string last = root_ + after;
    for (int empty_pages = 0; empty_pages < empty_pages_max;) {
      const Page page = fetch_page(request);
      for (const ListedObject& object : page.objects) {
        if (object.name == root_) continue;
        if (object.name <= last || !object.name.starts_with(root_ + prefix)) throw out_of_order(request);
        last = object.name;
        if (!visit({object.name.substr(root_.size()), object.bytes})) return;
      }
      if (!page.is_truncated) return;
      if (page.next_token.empty()) break;
      empty_pages = page.objects.empty() ? empty_pages + 1 : 0;
      // Some servers refuse the two together.
      request.query.erase("start-after");
      request.query["continuation-token"] = page.next_token;
      request.query["max-keys"] = std::to_string(page_keys);
    }
    throw out_of_order(request);
  }

  void remove(const std::string& name) override {
    try {
      client_.call(about(name, "remove", "DELETE"));
    } catch (const ObjectFault& fault) {
      // Amazon answers 204 for what is not there, and some others 404.
      if (fault.kind != Kind::missing) throw;
    }
  }

 private:
  S3Request about(const std::string& name, std::string_view verb, std::string method) const {
    return {fmt::format("{} {}/{}", verb, url_, printable(name)), std::move(method), root_ + name};
  }

  Page fetch_page(S3Request request) {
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
    auto page = read_page(document);
    if (!page) throw not_s3(request);
    return std::move(*page);
  }

  /// A captive portal also answers 200, and its page must not pass for a stored object, or for a damaged one.
  static void require_object(const S3Request& request, const BlockingReply& reply) {
    const auto type = reply.headers.find("content-type");
    const bool is_page = type != reply.headers.end() && type->second.starts_with("text/html");
    if (!reply.headers.contains("etag") || (is_page && request.method == "GET")) throw not_s3(request);
  }

  static ObjectFault not_s3(const S3Request& request) {
    return {Kind::refused, fmt::format("Cannot {}: the reply is not an S3 server's", request.action),
            "Check endpoint and addressing, and that the network has no login page."};
  }

  static ObjectFault out_of_order(const S3Request& request) {
    return {Kind::refused, fmt::format("Cannot {}: the server does not list in order, page by page", request.action),
            "It must support ListObjectsV2. Amazon's directory buckets list in no order."};
  }

  std::string url_;
  /// What every key of ours starts with.
  std::string root_;
  S3Client client_;
};

}  // namespace

std::unique_ptr<ObjectStore> open_s3_store(const ObjectLocation& location, std::function<EgressPolicy()> egress,
                                           ObjectStore::Stop stop) {
  return std::make_unique<S3Store>(location, std::move(egress), std::move(stop));
}

}  // namespace outboxd
