#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delivery/steering.hpp"
#include "delivery/view.hpp"
#include "model/event.hpp"
#include "model/outcome.hpp"

namespace outboxd {

class Dispatcher;
class ProgressSaver;
class Random;
class Store;

struct TestResult {
  Outcome outcome;
  Duration duration;
};

struct DiscardRequest {
  std::string destination;
  /// Only the deliveries of these events.
  std::optional<std::vector<std::string>> event_ids;
  /// Only entries before this one.
  Seq before = seq_max;
  bool dry_run = false;
};

/// What an operator can do to a lane. Each change is on disk when its call returns. Callable from any thread.
class Controls {
 public:
  Controls(Store& store, Random& random, Dispatcher& dispatcher, ProgressSaver& saver)
      : store_(store), random_(random), dispatcher_(dispatcher), saver_(saver) {}

  void pause(const std::string& name);
  void resume(const std::string& name);
  /// Ends every backoff, snooze and pause between probes. Our own `rate_limit` still holds.
  void retry(const std::string& name);
  /// Sends an `outboxd.test` event past the queue, even while paused, and waits for the answer.
  TestResult test(const std::string& name);
  /// Gives up owed deliveries, in flight or not. Returns how many.
  std::int64_t discard(const DiscardRequest& request);

 private:
  void set_paused(const std::string& name, const std::string& reason);

  Store& store_;
  Random& random_;
  Dispatcher& dispatcher_;
  DeliveryView view_{dispatcher_};
  LaneSteering steering_{dispatcher_};
  ProgressSaver& saver_;
};

}  // namespace outboxd
