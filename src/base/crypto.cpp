#include "base/crypto.hpp"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/expect.hpp"

namespace outboxd {
namespace {

constexpr std::size_t digest_bytes = 32;
constexpr std::string_view base32_alphabet = "0123456789abcdefghjkmnpqrstvwxyz";

const unsigned char* readable(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* writable(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string sha256(std::initializer_list<std::string_view> parts) {
  // `EVP_sha256()` would be looked up by name, under a lock, for each digest.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  expect(EVP_DigestInit_ex(context.get(), algorithm, nullptr) == 1, "OpenSSL has SHA-256");
  for (const auto part : parts) EVP_DigestUpdate(context.get(), part.data(), part.size());
  std::string digest(digest_bytes, '\0');
  EVP_DigestFinal_ex(context.get(), writable(digest), nullptr);
  return digest;
}

Hmac::Hmac(std::string_view key) : context_(nullptr, EVP_MAC_CTX_free) {
  const std::unique_ptr<EVP_MAC, void (*)(EVP_MAC*)> mac(EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free);
  context_.reset(EVP_MAC_CTX_new(mac.get()));
  std::string digest = "SHA256";
  const std::array parameters{OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
                              OSSL_PARAM_construct_end()};
  expect(EVP_MAC_init(context_.get(), readable(key), key.size(), parameters.data()) == 1, "OpenSSL has HMAC");
}

std::string Hmac::sign(std::initializer_list<std::string_view> parts) {
  EVP_MAC_init(context_.get(), nullptr, 0, nullptr);
  for (const auto part : parts) EVP_MAC_update(context_.get(), readable(part), part.size());
  std::string code(digest_bytes, '\0');
  std::size_t length = 0;
  EVP_MAC_final(context_.get(), writable(code), &length, code.size());
  return code;
}

bool secrets_equal(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

std::string base64_encode(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(writable(text), readable(bytes), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  std::string bytes(text.size() / 4 * 3 + 3, '\0');
  const int length = EVP_DecodeBlock(writable(bytes), readable(text), static_cast<int>(text.size()));
  const std::size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  if (length < 0 || padding > 2 || static_cast<std::size_t>(length) != text.size() / 4 * 3) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(length) - padding);
  return bytes;
}

std::string base64url_encode(std::string_view bytes) {
  std::string text = base64_encode(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::optional<std::string> base64url_decode(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  return base64_decode(text.append((4 - text.size() % 4) % 4, '='));
}

std::string hex_encode(std::string_view bytes) {
  std::string text;
  for (const char character : bytes) {
    const auto byte = static_cast<unsigned char>(character);
    text += {base32_alphabet[byte >> 4], base32_alphabet[byte & 15]};
  }
  return text;
}

std::string base32_digits(std::uint64_t number, std::size_t width) {
  std::string digits(width, '0');
  for (; width > 0; number >>= 5) digits[--width] = base32_alphabet[number & 31];
  return digits;
}

std::optional<std::uint64_t> parse_base32_digits(std::string_view digits) {
  std::uint64_t number = 0;
  for (const char digit : digits) {
    const auto value = base32_alphabet.find(digit);
    if (value == std::string_view::npos) return std::nullopt;
    number = number << 5 | value;
  }
  return number;
}

}  // namespace outboxd
