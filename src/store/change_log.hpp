// The change log: the key of each row that a commit changed, stored with that commit, until the replica has the row. It
// holds no values, so nothing that is erased lingers in it. It is kept only once the replica has begun it, and it
// *breaks* when it grows too long or the database is changed behind the writer's back: a new snapshot is then needed.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sqlite/database.hpp"

namespace outboxd {

/// A table whose rows go to the replica.
struct CopiedTable {
  std::string name;
  std::vector<std::string> columns;
  bool has_rowids = true;
  /// The places in `columns` of its primary key, where it has no rowids.
  std::vector<int> key_columns;
  /// It is small and changes with most commits, so it goes whole every time.
  bool goes_whole = false;
};

/// By name. A table is known by its place in this list, so it comes from the format's own definitions, and never from a
/// database's, which may be damaged. Left out are the replica's own tables, and those that a restore makes again from
/// the others. Callable from any thread.
const std::vector<CopiedTable>& copied_tables(std::int64_t format);

/// Notes what the writer's connection changes. For the writer's thread.
class ChangeLogKeeper {
 public:
  explicit ChangeLogKeeper(Database& database);
  ChangeLogKeeper(const ChangeLogKeeper&) = delete;
  ~ChangeLogKeeper();

  /// Call it before changes are made.
  void start();
  /// The same where the database may be too damaged to read.
  void start_blindly();
  bool is_kept() const { return is_kept_; }
  bool has_notes() const { return !pieces_.empty() || has_missed_; }
  /// Adds what was noted to the change log, in the open transaction.
  void store(Instant now);

 private:
  void note(int operation, std::string_view name, std::int64_t old_rowid, std::int64_t new_rowid);
  void add_key(std::size_t table, std::string_view key);

  Database& database_;
  std::vector<CopiedTable> tables_;
  bool is_kept_ = false;
  bool has_missed_ = false;
  std::vector<std::string> pieces_;
};

struct ChangeLogExtent {
  /// The replica has the rows up to here. Empty unless the change log is kept.
  std::optional<std::int64_t> from;
  /// Of keys, past `from`.
  std::int64_t bytes = 0;
  /// When the oldest change in it was made, even if it is broken.
  std::optional<Instant> oldest_at;
};

ChangeLogExtent measure_change_log(Database& database);

struct ChangeLogStop {
  std::int64_t position = 0;
  bool is_end = true;
};

/// Visits each table's place and packed key past `from`, until `visit` returns false for one that it did not take.
/// Empty if the change log is damaged.
std::optional<ChangeLogStop> follow_change_log(
    Database& database, std::int64_t from, const std::function<bool(std::size_t table, std::string_view key)>& visit);

/// Drops the change log up to `position`.
void advance_change_log(Database& database, std::int64_t position);
void break_change_log(Database& database);
/// Breaks the change log and removes some of it. True once it is empty.
bool clear_some_change_log(Database& database);
/// It must be empty. Commits after this one are noted.
void begin_change_log(Database& database);

}  // namespace outboxd
