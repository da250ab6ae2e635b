#pragma once

#include <cstddef>
#include <vector>

#include "base/problem.hpp"

namespace outboxd {

class Database;

enum class WipeStep {
  more,
  /// A reader holds an old snapshot. Try again later.
  blocked,
  done,
};

/// A page makes no sense, and was left alone.
class DamagedPage : public Problem {
 public:
  explicit DamagedPage(const std::string& what) : Problem(code::storage_error, what) {}
};

/// Overwrites with zeros every byte of a database in WAL mode that holds nothing: free pages, the unused space in the
/// pages of tables and indexes, and the ends of overflow chains. When it is done, nothing that was deleted before it
/// began is in the file or its log.
///
/// `secure_delete` would not do: it costs every write, and misses what was freed without it, as well as the copies that
/// balancing a tree leaves behind. VACUUM needs twice the space and stops all writes. So this works on the file itself,
/// in steps between which writes go on. It writes only bytes that nobody reads, so no kill or power cut can do harm.
///
/// SQLite moves whole pages, unused bytes and all, so each page that is written meanwhile is looked at again.
///
/// Both calls take the only connection that writes, outside any transaction.
class PageWipe {
 public:
  /// Must come before each checkpoint that anybody else makes, from the first step to the last.
  void note_log(Database& database);
  /// Empties the log, and wipes a few MiB. Throws a `Problem`, which may be a `DamagedPage`.
  WipeStep step(Database& database);

 private:
  /// By page number. Empty before the first step.
  std::vector<bool> owed_;
  /// How many have become owed again since the last step, which the next does on top of its share.
  std::size_t owed_again_ = 0;
};

}  // namespace outboxd
