#pragma once

#include <atomic>

#include "model/destination.hpp"
#include "store/store.hpp"

namespace outboxd {

class Dispatcher;
class ProgressSaver;

/// Notes that the destination is to be sent the stored records, from the first, but for those written after `through`.
/// Returns how many will be looked at.
std::int64_t begin_backfill(Transaction& transaction, const Destination& destination, Seq through);

struct BackfillCount {
  std::int64_t looked_at = 0;
  std::int64_t matching = 0;
};

/// What such a backfill would send. It reads a bounded number of records at a time, and throws once `stopping`.
BackfillCount count_backfill(Store& store, const Destination& destination, Seq through,
                             const std::atomic<bool>& stopping);

/// Turns a bounded number of records into `COLLECTION.snapshot` entries for each backfill under way. A record is read
/// in the commit that adds its entry, so no snapshot overtakes a later change. A mirror that a `MirrorFeed` suits is
/// handed the records instead. Returns true if there is more to do.
bool step_backfills(Store& store, Dispatcher& dispatcher, ProgressSaver& saver);

}  // namespace outboxd
