#pragma once

#include <memory>

#include "store/store.hpp"

namespace outboxd {

/// Moves scheduled events into the outbox when their time has come. It writes nothing until one is due.
class Scheduler {
 public:
  explicit Scheduler(Store& store) : store_(store) {}

  /// Returns how long nothing is due, unless more is scheduled meanwhile.
  Duration run_once();

 private:
  Store& store_;
  /// Its own, so that no long job of another duty makes an event late.
  std::unique_ptr<Database> database_;
};

}  // namespace outboxd
