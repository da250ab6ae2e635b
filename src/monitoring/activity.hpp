#pragma once

#include <deque>
#include <map>
#include <vector>

#include "base/mutex.hpp"
#include "monitoring/status.hpp"

namespace outboxd {

/// The last hour's activity, for charts. It is kept in memory alone. Callable from any thread.
class Activity {
 public:
  static constexpr Duration step = 10s;
  static constexpr std::size_t steps_max = 360;

  struct Sample {
    Instant at;
    /// Changes and events that applications wrote, and none of the box's own.
    std::int64_t writes = 0;
    std::int64_t deliveries = 0;
    std::int64_t failures = 0;
    /// As last seen within the step.
    std::int64_t pending = 0;
  };

  /// Adds what happened since the last call to the step that holds `now`.
  void observe(Instant now, std::int64_t writes_made, const Status& status);
  /// Oldest first. The last step is still filling.
  std::vector<Sample> samples() const;

 private:
  struct Totals {
    std::int64_t deliveries = 0;
    std::int64_t failures = 0;
  };

  mutable Mutex mutex_;
  std::deque<Sample> samples_ GUARDED_BY(mutex_);
  std::int64_t writes_made_ GUARDED_BY(mutex_) = 0;
  std::map<DestinationId, Totals> totals_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
