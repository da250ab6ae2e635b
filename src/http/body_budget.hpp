#pragma once

#include <condition_variable>
#include <mutex>

#include "base/problem.hpp"
#include "domain/limits.hpp"

namespace outboxd {

/// The memory that large request bodies share. Callable from any thread.
class BodyBudget {
 public:
  /// Waits a while for room, and then throws `overloaded`.
  void take(std::size_t bytes) {
    std::unique_lock lock(mutex_);
    if (!freed_.wait_for(lock, 10s, [&] { return used_ + bytes <= limits::body_budget_bytes; })) {
      throw Problem(code::overloaded, "Too many large requests are being received at once", "Try again shortly.");
    }
    used_ += bytes;
  }

  void give_back(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    used_ -= bytes;
    freed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  std::size_t used_ = 0;
};

}  // namespace outboxd
