#pragma once

#include <vector>

#include "delivery/lookup.hpp"

namespace outboxd {

class Dispatcher;
class ProgressSaver;

/// Follows an event to each destination: through the queue while it is owed, and through SQLite once it has ended.
/// Callable from any thread.
class Tracer {
 public:
  Tracer(Store& store, Dispatcher& dispatcher, ProgressSaver& saver)
      : store_(store), dispatcher_(dispatcher), saver_(saver) {}

  /// `entry` is the one that first held the event.
  std::vector<DeliveryTrace> trace(const Entry& entry);

 private:
  Store& store_;
  Dispatcher& dispatcher_;
  ProgressSaver& saver_;
};

}  // namespace outboxd
