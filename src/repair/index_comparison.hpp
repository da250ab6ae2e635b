// Collections' indexes and lifetimes follow from the records, so they are checked against those and mended from them.
// Each function takes memory that does not grow with the data, and needs an open transaction.
#pragma once

#include <string>
#include <vector>

#include "repair/mending.hpp"

namespace outboxd {

/// If not, searches go astray and SQLite cannot remove the entry at fault, so it takes a salvage.
bool index_entries_are_in_order(Database& database);

/// Says which indexes and lifetimes lack a record, or have one too many. The collections' settings must be sound. A
/// database of an earlier format is compared at its first start.
std::vector<std::string> compare_with_records(Database& database);

/// Makes them agree with the records, as the last step of a repair and in its commit. So no write ever meets a unique
/// index that lacks an entry. Lists the records that break a unique rule.
void mend_indexes(Database& database, Mended& mended);

}  // namespace outboxd
