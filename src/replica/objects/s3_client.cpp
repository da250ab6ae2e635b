#include "replica/objects/s3_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "base/clock.hpp"
#include "base/crypto.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "replica/objects/xml.hpp"

namespace outboxd {
namespace {

using Kind = ObjectFault::Kind;

constexpr Duration silence_max = 60s;
constexpr int tries_max = 4;
/// It doubles with each try.
constexpr Duration first_pause = 200ms;
/// A fault that took this long is not tried again, so that the caller hears of it.
constexpr Duration retrying_max = 10s;
/// S3 allows 15 minutes, and some others 5.
constexpr Duration skew_max = 1min;

struct S3Error {
  std::string code;
  std::string message;
  std::string region;
};

S3Error error_in(const BlockingReply& reply) {
  S3Error error;
  read_xml(reply.body, [&](std::string_view path, std::string_view text) {
    if (path == "Error/Code") error.code = printable(clip(text, 64));
    if (path == "Error/Message") error.message = printable(clip(text, 200));
    if (path == "Error/Region") error.region = text;
  });
  if (const auto header = reply.headers.find("x-amz-bucket-region"); header != reply.headers.end()) {
    error.region = header->second;
  }
  if (!is_region_name(error.region)) error.region.clear();
  return error;
}

struct Meaning {
  /// A pattern of S3's error codes.
  std::string_view code;
  Kind kind;
  std::string_view hint;
};

constexpr std::string_view make_room = "Make room in the bucket, or keep less.";
constexpr std::string_view renew_token = "Renew the credentials. Those in credentials_file need no restart.";
constexpr std::string_view check_server = "Check that endpoint is an S3 server's, and check region and addressing.";
constexpr auto meanings = std::to_array<Meaning>({
    {"NoSuchKey", Kind::missing, ""},
    {"NoSuchVersion", Kind::missing, ""},
    {"NotImplemented", Kind::unsupported, check_server},
    {"NoSuchBucket", Kind::refused, "Make the bucket, or correct url and addressing."},
    {"InvalidAccessKeyId", Kind::refused, "Check access_key. A temporary one needs its session_token."},
    {"ExpiredToken", Kind::refused, renew_token},
    {"TokenRefreshRequired", Kind::refused, renew_token},
    {"InvalidToken*", Kind::refused,
     "Check that session_token is the one that came with access_key, and has not ended."},
    {"SignatureDoesNotMatch", Kind::refused, "Check secret_key, and that no proxy changes the Host header."},
    {"AccessDenied", Kind::refused, "The access key must be allowed to list, get, put and delete objects there."},
    {"InvalidObjectState", Kind::refused, "A lifecycle rule has archived the object. Restore it, and drop the rule."},
    {"*Quota*Exceeded", Kind::full, make_room},
    {"*StorageFull", Kind::full, make_room},
    // These are 4xx, but come of a bad link or a busy server.
    {"RequestTimeout", Kind::away, ""},
    {"IncompleteBody", Kind::away, ""},
    {"BadDigest", Kind::away, ""},
    {"XAmzContentSHA256Mismatch", Kind::away, ""},
    {"OperationAborted", Kind::away, ""},
    {"RequestTimeTooSkewed", Kind::away, "Set the box's clock."},
});

ObjectFault fault_of(const std::string& action, const BlockingReply& reply, const S3Error& error) {
  if (reply.status < 300) {
    return {reply.is_refused ? Kind::refused : Kind::away,
            fmt::format("Cannot {}: {}", action, reply.failure.value_or("No reply came")),
            reply.is_refused ? "Check endpoint, ca_file and [egress], and that the box's date is right."
                             : "Check the link, and endpoint."};
  }
  std::string detail = fmt::format("Cannot {}: HTTP {}", action, reply.status);
  if (!error.code.empty()) detail += fmt::format(" {}: {}", error.code, error.message);
  for (const Meaning& meaning : meanings) {
    if (matches_pattern(meaning.code, error.code)) return {meaning.kind, detail, std::string(meaning.hint)};
  }
  if (reply.status == 507) return {Kind::full, detail, std::string(make_room)};
  if (reply.status == 501) return {Kind::unsupported, detail, std::string(check_server)};
  if (reply.status >= 500 || reply.status == 408 || reply.status == 429) {
    return {Kind::away, detail};
  }
  if (reply.status < 400 && !error.region.empty()) {
    return {Kind::refused, detail, fmt::format("The bucket is in {}. Set endpoint to that region's.", error.region)};
  }
  return {Kind::refused, detail, std::string(check_server)};
}

ObjectFault stopped() { return {Kind::stopped, "The transfer was stopped"}; }

}  // namespace

S3Client::S3Client(ObjectLocation location, std::function<EgressPolicy()> egress, ObjectStore::Stop stop)
    : location_(std::move(location)),
      egress_(std::move(egress)),
      stop_(stop ? std::move(stop) : [] { return false; }),
      region_(location_.region) {}

BlockingReply S3Client::call(const S3Request& request) {
  const std::string digest = hex_encode(sha256({request.body}));
  const Duration began = system_clock().steady();
  for (int tries = 1;; ++tries) {
    BlockingReply reply = try_once(request, digest);
    if (reply.status / 100 == 2 && !reply.failure) return reply;
    const S3Error error = error_in(reply);
    if (reply.status / 100 == 4 && learn_from(reply, error.region) && tries < tries_max) continue;
    const ObjectFault fault = fault_of(request.action, reply, error);
    if (fault.kind != Kind::away || tries >= tries_max || system_clock().steady() - began > retrying_max) {
      throw ObjectFault(fault);
    }
    const auto pause = first_pause * (1 << (tries - 1)) * (0.5 + system_random().fraction() / 2);
    wait(std::chrono::duration_cast<Duration>(pause));
  }
}

BlockingReply S3Client::try_once(const S3Request& request, const std::string& body_digest) {
  const auto host_start = location_.endpoint.find("://") + 3;
  std::string host = to_lower(location_.endpoint.substr(host_start));
  const std::string scheme = to_lower(location_.endpoint.substr(0, host_start));
  // Servers and proxies drop the usual port before they check the signature.
  if (host.ends_with(scheme == "https://" ? ":443" : ":80")) host.resize(host.rfind(':'));
  std::string path = '/' + request.key;
  if (location_.is_virtual_hosted) {
    host = fmt::format("{}.{}", location_.bucket, host);
  } else {
    path = '/' + location_.bucket + (request.key.empty() ? "" : path);
  }

  HeadersToSign headers = request.begin_try ? request.begin_try() : HeadersToSign();
  if (request.method == "PUT") {
    // libcurl would add its own, unsigned.
    headers["content-type"] = "application/octet-stream";
    headers["content-length"] = std::to_string(request.body.size());
  }
  auto [target, lines] = sign_for_s3(location_.login.credentials(),
                                     {request.method, host, path, request.query, headers, body_digest, region_, now()});
  const Link link{scheme + host + target, silence_max, location_.ca_file, location_.proxy};
  auto reply = http_.send({link, request.method, std::move(lines), request.body, request.on_body}, egress_(), stop_);
  if (!reply) throw stopped();
  return std::move(*reply);
}

bool S3Client::learn_from(const BlockingReply& refusal, const std::string& region) {
  bool has_learnt = false;
  if (refusal.date && std::chrono::abs(*refusal.date - now()) > skew_max) {
    skew_ = *refusal.date - system_clock().wall();
    has_learnt = true;
  }
  if (!region.empty() && region != region_) {
    region_ = region;
    has_learnt = true;
  }
  return has_learnt;
}

void S3Client::wait(Duration length) const {
  constexpr Duration step = 50ms;
  for (; length > 0ms; length -= step) {
    if (stop_()) throw stopped();
    std::this_thread::sleep_for(std::min(length, step));
  }
}

WallTime S3Client::now() const { return system_clock().wall() + skew_; }

}  // namespace outboxd
