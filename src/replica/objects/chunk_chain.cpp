#include "replica/objects/chunk_chain.hpp"

#include <fmt/core.h>

#include "base/crypto.hpp"
#include "base/sodium.hpp"
#include "replica/objects/fault.hpp"

namespace outboxd {
namespace {

constexpr std::string_view magic = "obx1";
constexpr std::size_t id_bytes = KeyRing::id_digits / 2;
constexpr std::size_t nonce_bytes = crypto_secretstream_xchacha20poly1305_HEADERBYTES;
constexpr std::size_t check_bytes = 4;
static_assert(magic.size() + id_bytes + nonce_bytes + check_bytes == ChunkChain::header_bytes);
static_assert(crypto_secretstream_xchacha20poly1305_ABYTES == ChunkChain::overhead_bytes);

std::string checksum(std::initializer_list<std::string_view> parts) {
  std::string digest(ChunkChain::overhead_bytes, '\0');
  crypto_generichash_state state;
  crypto_generichash_init(&state, nullptr, 0, digest.size());
  for (const auto part : parts) crypto_generichash_update(&state, raw(part), part.size());
  crypto_generichash_final(&state, raw(digest), digest.size());
  return digest;
}

/// The checksum tells a damaged key id from a key that is missing.
std::string make_header(std::string_view id, std::string_view nonce) {
  std::string header = fmt::format("{}{}{}", magic, id, nonce);
  return header + checksum({header}).substr(0, check_bytes);
}

std::string plain_header() { return make_header(std::string(id_bytes, '\0'), std::string(nonce_bytes, '\0')); }

class SummedChain final : public ChunkChain {
 public:
  explicit SummedChain(std::string_view name) : sum_(checksum({name})) {}

  std::string wrap(std::string_view chunk, bool is_last) override {
    advance(chunk, is_last);
    return std::string(chunk) + sum_;
  }

  std::optional<std::string> unwrap(std::string_view stored, bool is_last) override {
    const auto chunk = stored.substr(0, stored.size() - overhead_bytes);
    advance(chunk, is_last);
    return stored.ends_with(sum_) ? std::optional(std::string(chunk)) : std::nullopt;
  }

 private:
  void advance(std::string_view chunk, bool is_last) { sum_ = checksum({sum_, is_last ? "1" : "0", chunk}); }

  std::string sum_;
};

class EncryptedChain final : public ChunkChain {
 public:
  explicit EncryptedChain(std::string_view name) : name_(name) {}

  /// Returns the stream's own header.
  std::string start_wrapping(const std::string& key) {
    std::string nonce(nonce_bytes, '\0');
    crypto_secretstream_xchacha20poly1305_init_push(&state_, raw(nonce), raw(key));
    return nonce;
  }

  void start_unwrapping(const std::string& key, std::string_view nonce) {
    crypto_secretstream_xchacha20poly1305_init_pull(&state_, raw(nonce), raw(key));
  }

  std::string wrap(std::string_view chunk, bool is_last) override {
    std::string stored(chunk.size() + overhead_bytes, '\0');
    crypto_secretstream_xchacha20poly1305_push(&state_, raw(stored), nullptr, raw(chunk), chunk.size(), raw(name_),
                                               name_.size(), tag_of(is_last));
    return stored;
  }

  std::optional<std::string> unwrap(std::string_view stored, bool is_last) override {
    std::string chunk(stored.size() - overhead_bytes, '\0');
    unsigned char tag = 0;
    const bool is_sound = crypto_secretstream_xchacha20poly1305_pull(&state_, raw(chunk), nullptr, &tag, raw(stored),
                                                                     stored.size(), raw(name_), name_.size()) == 0;
    return is_sound && tag == tag_of(is_last) ? std::optional(std::move(chunk)) : std::nullopt;
  }

 private:
  static unsigned char tag_of(bool is_last) {
    return is_last ? crypto_secretstream_xchacha20poly1305_TAG_FINAL
                   : crypto_secretstream_xchacha20poly1305_TAG_MESSAGE;
  }

  std::string name_;
  crypto_secretstream_xchacha20poly1305_state state_{};
};

}  // namespace

std::unique_ptr<ChunkChain> ChunkChain::to_wrap(std::string_view name, const KeyRing& keys, std::string& header) {
  start_sodium();
  if (keys.empty()) {
    header = plain_header();
    return std::make_unique<SummedChain>(name);
  }
  const std::string id = keys.current_id();
  std::string packed_id(id_bytes, '\0');
  sodium_hex2bin(raw(packed_id), packed_id.size(), id.data(), id.size(), nullptr, nullptr, nullptr);
  auto chain = std::make_unique<EncryptedChain>(name);
  header = make_header(packed_id, chain->start_wrapping(keys.derive(id, KeyRing::Purpose::objects)));
  return chain;
}

std::unique_ptr<ChunkChain> ChunkChain::to_unwrap(std::string_view name, const KeyRing& keys, std::string_view header) {
  start_sodium();
  const auto packed_id = header.substr(magic.size(), id_bytes);
  const auto nonce = header.substr(magic.size() + id_bytes, nonce_bytes);
  if (header != make_header(packed_id, nonce)) {
    throw ObjectFault(ObjectFault::Kind::damaged, fmt::format("The object {} is damaged at its start", name));
  }
  if (header == plain_header()) {
    if (keys.empty()) return std::make_unique<SummedChain>(name);
    throw ObjectFault(ObjectFault::Kind::unencrypted,
                      fmt::format("The object {} is not encrypted, so the key cannot vouch for it", name),
                      "If it is from before the key was set, restore with no key_file.");
  }
  const std::string id = hex_encode(packed_id);
  if (!keys.has(id)) {
    throw ObjectFault(ObjectFault::Kind::locked,
                      fmt::format("The object {} is encrypted {}", name, keys.why_locked(id)),
                      std::string(KeyRing::locked_hint));
  }
  auto chain = std::make_unique<EncryptedChain>(name);
  chain->start_unwrapping(keys.derive(id, KeyRing::Purpose::objects), nonce);
  return chain;
}

}  // namespace outboxd
