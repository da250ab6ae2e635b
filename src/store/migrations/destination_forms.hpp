// Before format 9 a destination's filter, URL and headers were read by other rules, and defaults that came from other
// fields were stored as if typed. This rewrites each into the form that matches and sends the same today.
#pragma once

#include <vector>

#include "base/key_ring.hpp"
#include "store/tables/destinations.hpp"

namespace outboxd {

/// False also in a database that was migrated without its key.
bool are_destinations_upgraded(Database& database);
void note_destinations_upgraded(Database& database);

/// Rewrites the destinations, their filters of all times and their notes, in the open transaction. It passes over
/// settings that `keys` cannot open, so the caller has required the key or is about to replace those.
void upgrade_destinations(Database& database, const KeyRing& keys);

/// The destinations as they are after that, opened, and changing nothing. Throws as `open_secrets` does.
std::vector<StoredDestination> open_destinations_as_upgraded(Database& database, const KeyRing& keys);

}  // namespace outboxd
