// Format 2 had no checksums, and formats up to 8 added them while the box served. So before format 9 a row may lack
// one, and then counts as sound if it is JSON.
#pragma once

#include "store/checksums/rows.hpp"

namespace outboxd {

/// Before it, counters had no checksums, only spares were witnesses, and a sum could be absent.
inline constexpr std::int64_t first_format_with_witnesses = 13;

/// If so, migrating it reads every record and event.
bool may_lack_checksums(Database& database);

/// Gives a row of such a database the checksum that the migration would.
void give_first_checksum(RecordRow& row);
void give_first_checksum(EntryRow& row);

/// Stores them, in the open transaction. A row that is no JSON stays without one, and so is damaged.
void store_first_checksums(Database& database);
/// The same for the counters, which are taken as they are.
void store_first_counter_checksums(Database& database);

}  // namespace outboxd
