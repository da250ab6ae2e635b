#pragma once

#include "domain/destination.hpp"
#include "store/store.hpp"

namespace outboxd {

class Dispatcher;

/// Notes that the destination is to be sent the stored records, from the first. Returns how many will be looked at.
std::int64_t begin_backfill(Transaction& transaction, const Destination& destination);

/// Turns a bounded number of records into `COLLECTION.snapshot` entries for each backfill under way. A record is read
/// in the commit that adds its entry, so no snapshot overtakes a later change. Returns true if there is more to do.
bool step_backfills(Store& store, Dispatcher& dispatcher);

}  // namespace outboxd
