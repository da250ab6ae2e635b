#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/sqlite.hpp"
#include "store/folder.hpp"

namespace outboxd {

/// Opens a folder's database without writing to it, whether a server runs there or not. Not for that server's own
/// process. Throws a `Problem` if the folder holds no database of ours.
std::unique_ptr<Database> open_to_inspect(const DataFolder& folder);

// Each reads the whole database, and gives the first few things that are wrong, in plain words.

/// Broken pages and indexes, and records or events that are no longer JSON.
std::vector<std::string> find_damage(Database& database);
/// Rows that refer to nothing, and running counters that differ from a recount.
std::vector<std::string> find_inconsistencies(Database& database);

/// What a database holds, such as `3 records, 5 events, 2 destinations and 1 dead letter`.
std::string describe_contents(Database& database);

}  // namespace outboxd
