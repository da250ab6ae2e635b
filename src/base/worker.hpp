#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/time.hpp"

namespace outboxd {

/// Wakes whoever sleeps on it. A ring while nobody sleeps ends the next sleep at once.
class Bell {
 public:
  void ring();
  void sleep_at_most(Duration longest);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool rung_ = false;
};

/// A thread that repeats one step until it is destroyed. The step returns how long to sleep unless the bell rings.
/// A step that throws is logged and tried again later.
class Worker {
 public:
  Worker(const char* name, Bell& bell, std::function<Duration()> step);
  ~Worker();

 private:
  Bell& bell_;
  std::jthread thread_;
};

/// The name that `top -H` and profilers show.
void name_this_thread(const char* name);

}  // namespace outboxd
