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

 protected:
  sigset_t signals_{};
};

/// Keeps SIGHUP too. One that comes while the server is starting waits for the first `next`.
class ServerSignals : public StopSignals {
 public:
  enum class Order { none, stop, reload };

  ServerSignals() : all_(signals_) {
    sigaddset(&all_, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &all_, nullptr);
  }

  Order next(std::chrono::seconds longest) const {
    const timespec timeout{.tv_sec = longest.count()};
    const int received = sigtimedwait(&all_, nullptr, &timeout);
    if (received <= 0) return Order::none;
    return received == SIGHUP ? Order::reload : Order::stop;
  }

 private:
  sigset_t all_;
};

}  // namespace outboxd
