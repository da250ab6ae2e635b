#pragma once

#include <string>

#include "json/fields.hpp"
#include "net/aws_signature.hpp"

namespace outboxd {

/// Where the credentials for S3 come from: the settings, or a file that another program renews.
class S3Login {
 public:
  /// Reads `access_key`, `secret_key` and `session_token` of the table, or else `credentials_file`. Throws a `Problem`
  /// that names the field at fault.
  static S3Login read(Fields& table);

  /// Reads the file afresh, if there is one. Throws an `ObjectFault` that quotes nothing of it.
  AwsCredentials credentials() const;

 private:
  AwsCredentials given_;
  std::string file_;
};

}  // namespace outboxd
