#pragma once

#include <memory>

#include "delivery/lane/intake.hpp"

namespace outboxd {

class Dispatcher;
class Queue;

/// One change of which lanes there are, or of their settings. The caller makes one at a time: it fences the relay,
/// commits to SQLite, and tells the lane. The queue is not replaced while this lives, and the fence ends with it.
class LaneRoster {
 public:
  /// Throws the trouble if the queue cannot be opened.
  explicit LaneRoster(Dispatcher& dispatcher);
  LaneRoster(const LaneRoster&) = delete;
  ~LaneRoster();

  /// It is owed the entries from `from` on.
  void add(std::shared_ptr<const Intake> intake, Seq from) const;
  /// With `reconcile`, requests in flight are abandoned and the mirror is compared afresh.
  void reconfigure(std::shared_ptr<const Intake> intake, bool reconcile) const;
  void remove(DestinationId id) const;

 private:
  Dispatcher& dispatcher_;
  std::shared_ptr<const Queue> pin_;
};

}  // namespace outboxd
