// The clock, as it is kept from one run to the next.
#pragma once

#include "base/clock.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

SavedClock load_clock(Database& database);
/// Writes only the rows that differ.
void save_periods(Database& database, const std::vector<Period>& periods);

}  // namespace outboxd
