#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/worker.hpp"
#include "model/sink.hpp"

namespace outboxd {

/// Where sinks leave their outcomes for the dispatcher. Shared, because a sink may report after its lane is gone.
class Inbox : public std::enable_shared_from_this<Inbox> {
 public:
  struct Arrival {
    DestinationId destination;
    std::uint64_t flight;
    std::vector<Outcome> outcomes;
  };

  /// A `Done` that a sink drops without calling reports no outcomes, so that no delivery stays in flight for ever.
  Sink::Done done_for(DestinationId destination, std::uint64_t flight);
  std::vector<Arrival> take();

  /// Rung by each arrival, and by anything else that the dispatcher should look at.
  Bell& bell() { return bell_; }

 private:
  class Slip;

  Bell bell_;
  Mutex mutex_;
  std::vector<Arrival> arrivals_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
