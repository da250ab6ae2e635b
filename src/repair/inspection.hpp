#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/record.hpp"
#include "sqlite/database.hpp"
#include "store/folder.hpp"

namespace outboxd {

/// Opens a folder's database without writing to it, whether a server runs there or not. Not for that server's own
/// process. Throws a `Problem` if the folder holds no database of ours.
std::unique_ptr<Database> open_to_inspect(const DataFolder& folder);

/// What is wrong with a database.
struct Survey {
  /// The first few things, in plain words. Empty if it is sound.
  std::vector<std::string> findings;
  /// Its tables cannot be read or written as they are.
  bool pages_are_broken = false;
  /// By rowid.
  std::vector<std::int64_t> unsound_records;
  std::vector<Seq> unsound_entries;
};

enum class Depth {
  /// What a box acts on from its start: the table definitions, the small tables and the counters.
  start,
  /// Every page, index, sum and counter.
  pages,
  /// Those, and the checksum of every record and event.
  whole,
  /// All but the pages and indexes, for a file that SQLite has only just built from rows.
  rows,
};

/// Reads one snapshot of a database of any format.
Survey survey(Database& database, Depth depth = Depth::whole);

/// The same as a whole one, but quicker, for a file that nothing is writing. `check` is called now and then, on any
/// thread, and may throw to end it.
Survey survey_file(const std::string& path, const std::function<void()>& check = {});

/// The first and last of each stretch of entries that are gone without having been removed.
std::vector<std::pair<Seq, Seq>> find_gaps(Database& database);

/// What the database's own list says is damaged, or empty.
std::string known_damage(Database& database);

/// What is wrong with the log of a database that this process does not have open, or empty. A server may be writing it.
std::string find_log_damage(const std::string& path);

/// What a database holds, such as `3 records, 5 events, 2 destinations and 1 dead letter`.
std::string describe_contents(Database& database);

}  // namespace outboxd
