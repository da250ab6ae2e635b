#pragma once

#include <functional>
#include <map>
#include <string>

#include "net/aws_signature.hpp"
#include "net/blocking_http.hpp"
#include "replica/objects/location.hpp"

namespace outboxd {

struct S3Request {
  /// For messages, as in `list s3://bucket/till-3`.
  std::string action;
  std::string method;
  /// Within the bucket, not encoded. Empty for the bucket itself.
  std::string key;
  std::map<std::string, std::string> query;
  std::string_view body;
  /// Called before each try, for its further headers. May be null.
  std::function<HeadersToSign()> begin_try;
  /// As in `BlockingRequest`.
  std::function<void(const BlockingReply&, std::string_view)> on_body;
};

/// Addresses and signs requests to one bucket, and tries again where that may help. It takes the time and the bucket's
/// region from the server's refusals, so neither has to be right on the box. One thread at a time.
class S3Client {
 public:
  S3Client(ObjectLocation location, std::function<EgressPolicy()> egress, ObjectStore::Stop stop);

  /// Returns a whole 2xx reply, or throws an `ObjectFault`.
  BlockingReply call(const S3Request& request);

 private:
  BlockingReply try_once(const S3Request& request, const std::string& body_digest);
  /// True if the next try will differ for it.
  bool learn_from(const BlockingReply& refusal, const std::string& region);
  void wait(Duration length) const;
  WallTime now() const;

  ObjectLocation location_;
  std::function<EgressPolicy()> egress_;
  ObjectStore::Stop stop_;
  std::string region_;
  /// The server's calendar less the box's.
  Duration skew_{};
  BlockingHttp http_;
};

}  // namespace outboxd
