#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace outboxd {

class Database;

/// While it lives, hears which records have had their key in one index changed. It takes the same memory however many
/// they are, and so may name some that have not. It is made and asked on the thread that writes through `writing`.
class KeyChanges {
 public:
  KeyChanges(const Database& writing, std::int64_t index);
  KeyChanges(const KeyChanges&) = delete;
  /// On any thread.
  ~KeyChanges();

  /// Tells whoever listens.
  static void note(const Database& writing, std::int64_t index, std::string_view id);

  bool may_include(std::string_view id) const;

 private:
  const Database* writing_;
  std::int64_t index_;
  /// By a hash of the id. Empty until the first change.
  std::vector<bool> marks_;
};

}  // namespace outboxd
