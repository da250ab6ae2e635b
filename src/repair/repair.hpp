#pragma once

#include <string>
#include <vector>

#include "repair/inspection.hpp"
#include "repair/mending.hpp"
#include "store/folder.hpp"

namespace outboxd {

struct RepairRules {
  DataFolder folder;
  /// What a repair may take of the disk.
  std::int64_t room_bytes = 0;
  WallTime now;
  OutsideFacts known;
};

/// Whether there is room to salvage the database into a new file, and to write that back `copies` - 1 times.
bool has_room_to_salvage(const RepairRules& rules, int copies);
Problem no_room_to_salvage(const RepairRules& rules, int copies);

// Each is all or nothing. Each throws a `Problem` that says what to do rather than lose the box's settings.

/// For a database whose pages are sound. Nobody else may write meanwhile.
Mended mend_in_place(Database& database, const Survey& survey, const RepairRules& rules);
/// Salvages the writer's database, and writes the result over it in one commit. Readers go on meanwhile.
Mended rewrite_in_use(Database& database, const RepairRules& rules);
/// Salvages a database that is not open, and moves the damaged files aside.
Mended replace_unopened(const RepairRules& rules);
/// Once a file has this name, it is the database, whatever else has or has not happened.
std::string replacement_in(const DataFolder& folder);
/// Ends a `replace_unopened` that was cut short.
void finish_replacing(const DataFolder& folder, WallTime now);

/// For want of room to do better: lists the entries that cannot be read, after which readers pass over them.
Mended pass_over_unreadable(Database& database, const RepairRules& rules);

/// A new folder for damaged files, `damaged-TIME`. Only the latest few are kept.
std::string make_aside_folder(const DataFolder& folder, WallTime now);

void log_mended(const Mended& mended);

}  // namespace outboxd
