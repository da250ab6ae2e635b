#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_mac_ctx_st;

namespace outboxd {

/// The 32 raw bytes of the digest of the parts, joined.
std::string sha256(std::initializer_list<std::string_view> parts);

/// HMAC-SHA256 under one key. One thread at a time.
class Hmac {
 public:
  explicit Hmac(std::string_view key);

  /// The 32 raw bytes of the code for the parts, joined.
  std::string sign(std::initializer_list<std::string_view> parts);

 private:
  std::unique_ptr<evp_mac_ctx_st, void (*)(evp_mac_ctx_st*)> context_;
};

/// Takes the same time wherever the two differ.
bool secrets_equal(std::string_view left, std::string_view right);

std::string base64_encode(std::string_view bytes);
std::optional<std::string> base64_decode(std::string_view text);
/// With `-` and `_` for `+` and `/`, and no padding.
std::string base64url_encode(std::string_view bytes);
std::optional<std::string> base64url_decode(std::string text);
std::string hex_encode(std::string_view bytes);

/// The low bits of `number` as exactly `width` lower-case Crockford digits, which sort as the numbers do.
std::string base32_digits(std::uint64_t number, std::size_t width);
std::optional<std::uint64_t> parse_base32_digits(std::string_view digits);

}  // namespace outboxd
