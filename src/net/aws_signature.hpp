#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace outboxd {

struct AwsCredentials {
  std::string access_key;
  std::string secret_key;
  /// Empty unless the keys are temporary.
  std::string session_token;
};

/// Values by their names, which are in lower case. No value has a line break.
using HeadersToSign = std::map<std::string, std::string>;

struct RequestToSign {
  std::string method;
  /// With its port, if the URL has one.
  std::string host;
  /// Neither this nor the query is encoded.
  std::string path;
  std::map<std::string, std::string> query;
  HeadersToSign headers;
  /// The SHA-256 of the body, in hex.
  std::string body_digest;
  std::string region;
  WallTime time;
};

struct SignedRequest {
  /// The path and query, encoded as they were signed.
  std::string target;
  /// Whole lines. Send these and add none: Amazon refuses an unsigned Content-MD5, and Ceph an unsigned Content-Type.
  std::vector<std::string> headers;
};

/// Signature Version 4, as S3 wants it. libcurl's own sends a given date twice in 7.88, and signs `%2B` in a query as
/// `%20` in 8.14 to 8.18.
SignedRequest sign_for_s3(const AwsCredentials& credentials, RequestToSign request);

}  // namespace outboxd
