#pragma once

#include <memory>

#include "store/store.hpp"

namespace outboxd {

/// Moves scheduled events into the outbox when their time has come. It writes nothing until one is due.
class Scheduler {
 public:
  explicit Scheduler(Store& store) : store_(store), timeline_(store.clock().read().timeline) {}

  /// Returns how long nothing is due, unless more is scheduled meanwhile.
  Duration run_once();

 private:
  /// True if more is left.
  bool follow_corrections(const BoxClock::Reading& time);

  Store& store_;
  /// The stored times follow this one, but for those since `corrected_from_` that lie below `next_below_id_`.
  std::shared_ptr<const Timeline> timeline_;
  Instant corrected_from_ = never;
  std::int64_t next_below_id_ = 0;
  /// Its own, so that no long job of another duty makes an event late.
  std::unique_ptr<Database> database_;
};

}  // namespace outboxd
