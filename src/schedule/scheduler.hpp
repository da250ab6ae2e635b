#pragma once

#include <memory>

#include "store/store.hpp"

namespace outboxd {

/// Moves scheduled events, but for reports, into the outbox when their time has come. It writes nothing until one is
/// due.
class Scheduler {
 public:
  explicit Scheduler(Store& store) : store_(store), timeline_(store.clock().read().timeline) {}

  /// Returns how long nothing is due, unless more is scheduled meanwhile.
  Duration run_once();

 private:
  /// True if more is left.
  bool follow_corrections(const BoxClock::Reading& time);
  /// Goes through the repeating events, at the start and after each change of the timeline. True if it did anything.
  bool review(const BoxClock::Reading& time);

  Store& store_;
  /// The stored times follow this one, but for those since `corrected_from_` that lie below `next_below_id_`.
  std::shared_ptr<const Timeline> timeline_;
  Instant corrected_from_ = never;
  std::int64_t next_below_id_ = 0;
  std::shared_ptr<const Timeline> reviewed_by_;
  std::optional<std::int64_t> review_after_id_;
  /// Its own, so that no long job of another duty makes an event late.
  std::unique_ptr<Database> database_;
};

}  // namespace outboxd
