#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outboxd {

/// The keys in a key file. The first is current, and encrypts all that is new; the others only open what is older.
/// A key is known by its *id*, 16 hex digits that are no secret. An empty ring stands for "no key is set".
/// A value: it never changes, and is callable from any thread.
class KeyRing {
 public:
  static constexpr std::size_t id_digits = 16;
  static constexpr std::size_t keys_max = 100;

  KeyRing() = default;
  /// The empty ring for an empty path. Throws a `Problem` for a file that cannot be read or is no key file.
  static KeyRing read(const std::string& path);

  /// This ring with a new random key in front.
  KeyRing rotated() const;
  /// What its file holds.
  std::string text() const;

  bool empty() const { return keys_.empty(); }
  /// Empty for the empty ring.
  std::string current_id() const;
  std::vector<std::string> ids() const;
  bool has(std::string_view id) const;

  /// Keys for different purposes tell nothing of each other. The numbers are part of the stored formats.
  enum class Purpose { objects = 1, secrets = 2 };
  /// 32 raw bytes. The ring must have the key.
  std::string derive(std::string_view id, Purpose purpose) const;

  /// Says that something needs key `id`, which this ring lacks. It reads on from "... is encrypted".
  std::string why_locked(std::string_view id) const;
  static constexpr std::string_view locked_hint =
      "Set key_file under [encryption] to the key file that holds this key. Nothing was changed.";

 private:
  struct Key {
    std::string id;
    std::string bytes;
  };

  static Key key_of(std::string bytes);
  static std::optional<Key> parse_line(std::string_view line);

  std::vector<Key> keys_;
  std::string path_;
};

}  // namespace outboxd
