// Sealed text is `KEY:BOX:CHECK`: the key's id, a nonce and XChaCha20-Poly1305's output in base64, and a checksum.
#include "store/tables/sealed_secrets.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/random.hpp"
#include "base/sodium.hpp"
#include "base/text.hpp"
#include "json/writer.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr std::string_view key_property = "key_id";
/// No destination's name holds a space, so neither can pass for the other.
constexpr std::string_view source_prefix = "source ";
constexpr std::size_t nonce_bytes = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t tag_bytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;

struct Sealed {
  std::string key_id;
  std::string nonce;
  std::string box;
};

std::string check_of(std::string_view name, std::string_view key_id, std::string_view encoded) {
  return hex_encode(sha256({name, ":", key_id, encoded}).substr(0, 4));
}

std::string seal(std::string_view text, std::string_view name, const KeyRing& keys) {
  const std::string key_id = keys.current_id();
  const std::string key = keys.derive(key_id, KeyRing::Purpose::secrets);
  const std::string nonce = system_random().bytes(nonce_bytes);
  std::string box(text.size() + tag_bytes, '\0');
  crypto_aead_xchacha20poly1305_ietf_encrypt(raw(box), nullptr, raw(text), text.size(), raw(name), name.size(), nullptr,
                                             raw(nonce), raw(key));
  const std::string encoded = base64_encode(nonce + box);
  return fmt::format("{}:{}:{}", key_id, encoded, check_of(name, key_id, encoded));
}

/// Empty if it is damaged.
std::optional<Sealed> parse(std::string_view text, std::string_view name) {
  const auto parts = split(text, ':');
  if (parts.size() != 3 || parts[2] != check_of(name, parts[0], parts[1])) return std::nullopt;
  const auto bytes = base64_decode(parts[1]);
  if (!bytes || bytes->size() < nonce_bytes + tag_bytes) return std::nullopt;
  return Sealed{std::string(parts[0]), bytes->substr(0, nonce_bytes), bytes->substr(nonce_bytes)};
}

Problem locked(const KeyRing& keys, std::string_view key_id) {
  return {code::invalid_field, "The destinations' secrets are encrypted " + keys.why_locked(printable(key_id)),
          fmt::format("{} If the key is lost, see --without-key in outboxd restore --help.", KeyRing::locked_hint)};
}

std::string open(std::string_view text, std::string_view name, const KeyRing& keys) {
  if (const auto sealed = parse(text, name)) {
    if (!keys.has(sealed->key_id)) throw locked(keys, sealed->key_id);
    const std::string key = keys.derive(sealed->key_id, KeyRing::Purpose::secrets);
    std::string plain(sealed->box.size() - tag_bytes, '\0');
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(raw(plain), nullptr, nullptr, raw(sealed->box), sealed->box.size(),
                                                   raw(name), name.size(), raw(sealed->nonce), raw(key)) == 0) {
      return plain;
    }
  }
  const std::string owner = fmt::format("the {}{}", name.starts_with(source_prefix) ? "" : "destination ", name);
  throw Problem(code::storage_error, fmt::format("The sealed settings of {} were altered", owner),
                "Restore a backup. outboxd restore --without-key leaves out what cannot be opened.");
}

std::string sealed_text_of(const StoredDestination& stored) { return stored.spec.view()["sealed"].string(); }

JsonText sealed_spec(JsonView spec, std::string_view name, const KeyRing& keys) {
  JsonWriter out;
  out.begin_object().field("kind", spec["kind"]).field("sealed", seal(spec.text(), name, keys));
  return out.end_object().take_json();
}

/// Puts the sources that `keys` opens under `new_keys`. The others lose their settings.
void reseal_sources(Database& database, const KeyRing& keys, const KeyRing& new_keys) {
  for (const StoredSource& stored : load_sources(database)) {
    std::optional<StoredSource> opened;
    try {
      opened = open_secrets(stored, keys);
    } catch (const Problem&) {
      lose_source_settings(database, stored, "they were sealed, and could not be opened. Give them again");
    }
    if (opened) save_source(database, seal_secrets(*opened, new_keys));
  }
}

void rewrite(Database& database, const StoredDestination& destination) {
  const auto& retiring = destination.retiring;
  database.run("UPDATE destinations SET spec = ?, retiring_secret = ?, retiring_until = ? WHERE id = ?",
               destination.spec.text(), retiring ? std::optional(retiring->secret) : std::nullopt,
               retiring ? std::optional(retiring->until) : std::nullopt, destination.id);
}

}  // namespace

StoredDestination seal_secrets(StoredDestination destination, const KeyRing& keys) {
  const JsonView kind = destination.spec.view()["kind"];
  // The built-in index has no secret.
  if (keys.empty() || kind.text() == R"("index")") return destination;
  destination.spec = sealed_spec(destination.spec.view(), destination.name, keys);
  if (destination.retiring) destination.retiring->secret = seal(destination.retiring->secret, destination.name, keys);
  return destination;
}

bool is_sealed(const StoredDestination& stored) { return stored.spec.view()["sealed"].is(JsonType::string); }

StoredDestination open_secrets(StoredDestination stored, const KeyRing& keys) {
  if (!is_sealed(stored)) return stored;
  stored.spec = JsonText::trusted(open(sealed_text_of(stored), stored.name, keys));
  if (stored.retiring) stored.retiring->secret = open(stored.retiring->secret, stored.name, keys);
  return stored;
}

StoredSource seal_secrets(StoredSource source, const KeyRing& keys) {
  if (!keys.empty()) source.spec = sealed_spec(source.spec.view(), std::string(source_prefix) + source.name, keys);
  return source;
}

StoredSource open_secrets(StoredSource stored, const KeyRing& keys) {
  if (const auto sealed = stored.spec.view().find("sealed")) {
    stored.spec = JsonText::trusted(open(sealed->string(), std::string(source_prefix) + stored.name, keys));
  }
  return stored;
}

void require_key(Database& database, const KeyRing& keys) {
  const std::string key_id = read_property(database, key_property);
  // The destinations' own word counts too, in case damage has taken the property.
  bool has_sealed = false;
  for (const StoredDestination& stored : load_destinations(database)) {
    has_sealed = has_sealed || is_sealed(stored);
    open_secrets(stored, keys);
  }
  if (!has_sealed && !key_id.empty() && !keys.has(key_id)) throw locked(keys, key_id);
}

KeyChange key_change(Database& database, const KeyRing& keys) {
  const std::string key_id = read_property(database, key_property);
  if (keys.empty() || key_id == keys.current_id()) return KeyChange::none;
  return key_id.empty() ? KeyChange::first : KeyChange::rotation;
}

void put_under_key(Database& database, const KeyRing& keys) {
  for (const StoredDestination& stored : load_destinations(database)) {
    rewrite(database, seal_secrets(open_secrets(stored, keys), keys));
  }
  reseal_sources(database, keys, keys);
  write_property(database, key_property, keys.current_id());
}

std::vector<std::string> take_off_key(Database& database, const KeyRing& keys, const std::vector<Destination>& spares) {
  std::vector<std::string> deleted;
  for (StoredDestination stored : load_destinations(database)) {
    try {
      stored = open_secrets(stored, keys);
    } catch (const Problem&) {
      const auto spare = std::ranges::find(spares, stored.name, &Destination::name);
      if (spare == spares.end() || spare->spec().view()["kind"].text() != stored.spec.view()["kind"].text()) {
        delete_destination(database, stored.id);
        deleted.push_back(stored.name);
        continue;
      }
      stored.spec = spare->spec();
      stored.retiring.reset();
      save_destination(database, stored, spare->filter.to_json(), Seq{read_counter(database, "last_seq") + 1});
    }
    rewrite(database, stored);
  }
  reseal_sources(database, keys, KeyRing());
  database.run("DELETE FROM properties WHERE name = ?", key_property);
  return deleted;
}

void delete_broken_sealed(Database& database) {
  for (StoredDestination stored : load_destinations(database)) {
    if (!is_sealed(stored)) continue;
    if (!parse(sealed_text_of(stored), stored.name)) {
      delete_destination(database, stored.id);
    } else if (stored.retiring && !parse(stored.retiring->secret, stored.name)) {
      stored.retiring.reset();
      rewrite(database, stored);
    }
  }
}

}  // namespace outboxd
