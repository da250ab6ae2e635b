#pragma once

#include <atomic>

#include "schedule/reports/cut.hpp"
#include "schedule/scheduled.hpp"
#include "store/store.hpp"

namespace outboxd {

/// A report that is worked out, and has not gone.
struct ReadyReport {
  DueEvent due;
  Cut cut;
  /// The last seq before the records were read.
  Seq read_after{};
  JsonText data;
};

/// Sends the scheduled events that have a `report`. One commit chooses the cut, and another sends the event and saves
/// that cut. The records are read in between, so no write and no other scheduled event waits for them.
class Reporter {
 public:
  explicit Reporter(Store& store) : store_(store) {}

  /// Returns how long no report is due, unless more is scheduled meanwhile.
  Duration run_once();
  /// Gives up a report that is being worked out, which stays due. Callable from any thread.
  void stop() { stopping_ = true; }

  // The two halves of a step.

  /// Empty if none is due.
  std::optional<ReadyReport> prepare();
  /// Does nothing if the event has been changed meanwhile, or if a record has been erased.
  void send(const ReadyReport& report);

 private:
  Store& store_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace outboxd
