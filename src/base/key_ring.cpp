#include "base/key_ring.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sodium.h>
#include <unistd.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/expect.hpp"
#include "base/files.hpp"
#include "base/random.hpp"
#include "base/sodium.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::size_t file_bytes_max = 65536;
constexpr std::string_view line_start = "outboxd-key-1";
constexpr std::uint64_t id_purpose = 0;

std::string derive_from(const std::string& key, std::uint64_t purpose) {
  start_sodium();
  std::string derived(crypto_kdf_KEYBYTES, '\0');
  crypto_kdf_derive_from_key(raw(derived), derived.size(), purpose, "outboxd_", raw(key));
  return derived;
}

std::string read_key_file(const std::string& path) {
  const auto unreadable = [&](int error_number) {
    return Problem(code::invalid_field, fmt::format("Cannot read the key file {}: {}", path, error_text(error_number)),
                   error_number == ENOENT
                       ? "Put the box's key there from your other copy. Only for a new box, make one: outboxd key FILE"
                       : "The user that runs outboxd must be able to read it.");
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw unreadable(errno);
  std::string text(file_bytes_max + 1, '\0');
  std::size_t filled = 0;
  while (filled < text.size()) {
    const auto count = ::read(file.get(), text.data() + filled, text.size() - filled);
    if (count < 0) throw unreadable(errno);
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  text.resize(filled);
  return text;
}

}  // namespace

KeyRing::Key KeyRing::key_of(std::string bytes) {
  std::string id = hex_encode(derive_from(bytes, id_purpose).substr(0, id_digits / 2));
  return {std::move(id), std::move(bytes)};
}

std::optional<KeyRing::Key> KeyRing::parse_line(std::string_view line) {
  const auto parts = split(line, ':');
  if (parts.size() != 3 || parts[0] != line_start) return std::nullopt;
  auto bytes = base64url_decode(std::string(parts[2]));
  if (!bytes || bytes->size() != crypto_kdf_KEYBYTES) return std::nullopt;
  // The id follows from the key, so it catches a key that was copied wrongly.
  Key key = key_of(std::move(*bytes));
  return key.id == parts[1] ? std::optional(std::move(key)) : std::nullopt;
}

KeyRing KeyRing::read(const std::string& path) {
  KeyRing ring;
  if (path.empty()) return ring;
  ring.path_ = path;
  const auto unfit = [&](const std::string& why) {
    return Problem(code::invalid_field, fmt::format("{} is not a sound key file: {}", path, why),
                   "A key file is made by outboxd key FILE. If this was one, put your other copy in its place.");
  };
  const std::string text = read_key_file(path);
  if (text.size() > file_bytes_max) throw unfit("it is too large");
  int number = 0;
  for (const auto untrimmed : split(text, '\n')) {
    ++number;
    const auto line = trim(untrimmed);
    if (line.empty() || line.starts_with('#')) continue;
    auto key = parse_line(line);
    if (!key) throw unfit(fmt::format("line {} is no key, or was copied wrongly", number));
    if (!ring.has(key->id)) ring.keys_.push_back(std::move(*key));
  }
  if (ring.empty()) throw unfit("it holds no key");
  if (ring.keys_.size() > keys_max) throw unfit(fmt::format("it holds more than {} keys", keys_max));
  return ring;
}

KeyRing KeyRing::rotated() const {
  KeyRing ring = *this;
  ring.keys_.insert(ring.keys_.begin(), key_of(system_random().bytes(crypto_kdf_KEYBYTES)));
  return ring;
}

std::string KeyRing::text() const {
  std::string text =
      "# Keys of outboxd. Keep a copy off the box: without it, nothing that they encrypt can be restored.\n"
      "# The first key encrypts. Any others open what is older.\n";
  for (const Key& key : keys_) text += fmt::format("{}:{}:{}\n", line_start, key.id, base64url_encode(key.bytes));
  return text;
}

std::string KeyRing::current_id() const { return empty() ? "" : keys_.front().id; }

std::vector<std::string> KeyRing::ids() const {
  std::vector<std::string> ids(keys_.size());
  std::ranges::transform(keys_, ids.begin(), &Key::id);
  return ids;
}

bool KeyRing::has(std::string_view id) const { return std::ranges::find(keys_, id, &Key::id) != keys_.end(); }

std::string KeyRing::derive(std::string_view id, Purpose purpose) const {
  const auto key = std::ranges::find(keys_, id, &Key::id);
  expect(key != keys_.end(), "the ring has the key");
  return derive_from(key->bytes, static_cast<std::uint64_t>(purpose));
}

std::string KeyRing::why_locked(std::string_view id) const {
  if (empty()) return fmt::format("with key {}, and no key is set", id);
  return fmt::format("with key {}, which is not in the key file {}", id, path_);
}

}  // namespace outboxd
