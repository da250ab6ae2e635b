#pragma once

#include <string>

#include "repair/mending.hpp"
#include "sqlite/file_format/page_file.hpp"

namespace outboxd {

/// Makes a sound database of today's format, in the empty file at `path`, of all that can be read of `source`. Its list
/// of damage gains what was found. It is not synced. Throws a `Problem` if the source holds nothing of ours.
Mended salvage(const PageFile& source, const std::string& path, OutsideFacts known, WallTime now);

/// The entries that SQLite cannot read, or that are not sound, without writing anything.
std::vector<Stretch> find_unreadable_entries(const PageFile& source, Database& database);

}  // namespace outboxd
