#pragma once

#include <csignal>

#include "base/time.hpp"

namespace outboxd {

/// Keeps SIGTERM and SIGINT for `wait`. Make it before any thread, so that they all inherit that.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  void wait() const {
    int received = 0;
    sigwait(&signals_, &received);
  }

  /// True if one came within `longest`.
  bool wait_for(std::chrono::seconds longest) const {
    const timespec timeout{.tv_sec = longest.count()};
    return sigtimedwait(&signals_, nullptr, &timeout) > 0;
  }

 private:
  sigset_t signals_{};
};

}  // namespace outboxd
