#pragma once

#include <atomic>

#include "delivery/lane/configured_sink.hpp"
#include "mirrors/differences.hpp"
#include "store/store.hpp"

namespace outboxd {

class MirrorFeed;

struct ComparisonRules {
  /// What has changed past this is left out, being on its way already.
  Seq horizon;
  /// Mends each difference through the outbox, like any other change.
  bool repair;
  /// Once it is true, the comparison ends with a `Problem`.
  const std::atomic<bool>& stopping;
  /// Mends in place of the outbox for as long as it works. May be null.
  MirrorFeed* feed = nullptr;
  /// Anything but `keep` needs `repair`.
  LostRecords lost = LostRecords::keep;
};

/// Compares a mirror with the records while writes go on, in bounded memory. One at a time for a mirror.
Differences compare_mirror(Store& store, const ConfiguredSink& mirror, const ComparisonRules& rules);

}  // namespace outboxd
