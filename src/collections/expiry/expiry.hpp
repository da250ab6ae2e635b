#pragma once

#include "base/time.hpp"

namespace outboxd {

class Store;
struct CollectionRules;
struct StoredExpiry;

/// Removes the records that have outlived their collection's `expire_after`. Where writes come faster than its steps
/// get a turn, the writes remove the overdue ones themselves. One thread at a time.
///
/// Age is counted in box time, so a calendar that jumps removes nothing. Only the calendar knows how long the box was
/// off, and it is believed up to half of `expire_after`, or a minute.
class Expiry {
 public:
  /// Counts the time for which the box was off. It must come before the first write of a record.
  explicit Expiry(Store& store);

  /// One small step for each collection. Returns true if the next should follow at once.
  bool run_once();

 private:
  Duration calendar_lead() const;
  void count_time_off();
  bool tend(const CollectionRules& rules);

  Store& store_;
  Duration lead_at_start_;
};

}  // namespace outboxd
