#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/pulse.hpp"
#include "base/worker.hpp"

namespace outboxd {

/// Tells systemd how the server is doing, if it asked to be told, and ends a stop that takes too long. It has a thread
/// of its own, since any other may be waiting for the disk. Make it after the signals have been blocked.
class Supervision {
 public:
  /// While this lives, the watchdog is not fed if those threads hang.
  class Watch {
   public:
    Watch(Supervision& supervision, std::vector<const Pulse*> pulses);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

   private:
    Supervision& supervision_;
  };

  Supervision();

  /// Ends the start, for which systemd waits. `status` is what `systemctl status` shows.
  void ready(const std::string& status);
  void stopping();

 private:
  Duration step();
  bool is_hung() REQUIRES(mutex_);
  void notify(const std::string& message) const;

  const std::string socket_;
  /// Between two steps.
  const Duration interval_;

  Mutex mutex_;
  bool is_ready_ GUARDED_BY(mutex_) = false;
  std::optional<std::chrono::steady_clock::time_point> stop_began_ GUARDED_BY(mutex_);
  std::vector<const Pulse*> pulses_ GUARDED_BY(mutex_);
  /// What their threads had computed at the last step.
  std::vector<std::chrono::nanoseconds> processor_times_ GUARDED_BY(mutex_);

  Bell bell_;
  Worker worker_;
};

}  // namespace outboxd
