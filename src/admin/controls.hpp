#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delivery/dispatcher.hpp"

namespace outboxd {

// What an operator can do to a lane. Each change is on disk when its call returns. Callable from any thread.

void pause_destination(Dispatcher& dispatcher, const std::string& name);
void resume_destination(Dispatcher& dispatcher, const std::string& name);

/// Ends every backoff, snooze and pause between probes. Our own `rate_limit` still holds.
void retry_now(Dispatcher& dispatcher, const std::string& name);

struct TestResult {
  Outcome outcome;
  Duration duration;
};

/// Sends an `outboxd.test` event past the queue, even while paused, and waits for the answer.
TestResult test_destination(Dispatcher& dispatcher, const std::string& name);

struct DiscardRequest {
  std::string destination;
  /// Only the deliveries of these events.
  std::optional<std::vector<std::string>> event_ids;
  /// Only entries before this one.
  Seq before = seq_max;
  bool dry_run = false;
};

/// Gives up owed deliveries, in flight or not. Returns how many.
std::int64_t discard_deliveries(Dispatcher& dispatcher, const DiscardRequest& request);

}  // namespace outboxd
