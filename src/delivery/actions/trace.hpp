#pragma once

#include <vector>

#include "delivery/lookup.hpp"
#include "delivery/view.hpp"

namespace outboxd {

class ProgressSaver;

/// A delivery, with what sets it apart from the event's own.
struct ExplainedTrace {
  DeliveryTrace trace;
  /// It carried this later snapshot of the event's record.
  std::optional<Event> snapshot;
  /// When its destination was deleted.
  std::optional<WallTime> deleted_at;
};

/// Follows an event to each destination: through the queue while it is owed, and through SQLite once it has ended.
/// Callable from any thread.
class Tracer {
 public:
  Tracer(Store& store, DeliveryView view, ProgressSaver& saver) : store_(store), view_(view), saver_(saver) {}

  /// `entry` is the one that first held the event.
  std::vector<DeliveryTrace> trace(const Entry& entry);
  /// The same, and then its way to deleted destinations, and the latest backfill of its record to each destination.
  std::vector<ExplainedTrace> explain(const Entry& entry);

 private:
  std::vector<ExplainedTrace> trace_living_and_deleted(const Entry& entry);

  Store& store_;
  DeliveryView view_;
  ProgressSaver& saver_;
};

}  // namespace outboxd
