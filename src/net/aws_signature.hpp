#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"

namespace outboxd {

struct S3Login {
  std::string access_key;
  std::string secret_key;
  std::string region;
};

struct RequestToSign {
  std::string method;
  /// With its port, if the URL has one.
  std::string host;
  /// The path and query, already in S3's canonical form: libcurl 7.88 neither sorts nor encodes them.
  std::string target;
  /// The SHA-256 of the body, in hex.
  std::string body_digest;
  WallTime time;
};

/// The header lines that authorise a request to S3 with Signature Version 4. Other headers may go beside them unsigned,
/// unless their names start with `x-amz-`. It uses no network.
std::vector<std::string> sign_for_s3(const S3Login& login, const RequestToSign& request);

}  // namespace outboxd
