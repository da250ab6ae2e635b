// Before format 10, the event of `destination_failing` quoted the destination's error, where no erasure looks.
#pragma once

#include <vector>

#include "store/checksums/rows.hpp"

namespace outboxd {

/// Those events, as far as the outbox can be read. Call it before the migration begins.
std::vector<Seq> find_quoting_alerts(Database& database);

/// Cuts their details short of the error, in the open transaction of a database of today's format.
void unquote_alerts(Database& database, const std::vector<Seq>& events);

}  // namespace outboxd
