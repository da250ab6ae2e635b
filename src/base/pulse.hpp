#pragma once

#include <atomic>
#include <chrono>
#include <ctime>

#include "base/time.hpp"

namespace outboxd {

/// Shows other threads how long one thread has been at its present piece of work. It goes by real time, whatever the
/// box's clock is.
class Pulse {
 public:
  /// Lasts as long as one piece of work, on the thread that does it.
  class Beat {
   public:
    explicit Beat(Pulse& pulse);
    Beat(const Beat&) = delete;
    Beat& operator=(const Beat&) = delete;
    ~Beat() { pulse_.began_ = Moment(); }

   private:
    Pulse& pulse_;
  };

  /// Zero between two pieces.
  Duration busy_for() const;
  /// All that the thread has computed. It stands still while the thread waits for a disk or a lock.
  std::chrono::nanoseconds processor_time() const;

 private:
  using Moment = std::chrono::steady_clock::time_point;

  std::atomic<Moment> began_{Moment()};
  std::atomic<clockid_t> processor_clock_{CLOCK_MONOTONIC};
};

}  // namespace outboxd
