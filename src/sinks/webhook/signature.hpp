#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/crypto.hpp"

namespace outboxd {

/// Signs to Standard Webhooks 1.0.0 under one secret. One thread at a time.
class Signer {
 public:
  /// Empty unless `secret` is `whsec_` and the base64 of 16 to 128 bytes.
  static std::optional<Signer> from_secret(std::string_view secret);

  /// `v1,…`
  std::string sign(std::string_view id, std::string_view timestamp, std::string_view body);

  /// Whether any of the signatures in a `webhook-signature` header is ours.
  bool verify(std::string_view id, std::string_view timestamp, std::string_view body, std::string_view header);

 private:
  explicit Signer(std::string_view key) : hmac_(key) {}

  Hmac hmac_;
};

}  // namespace outboxd
