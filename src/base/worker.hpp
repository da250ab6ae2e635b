#pragma once

#include <functional>
#include <thread>

#include "base/mutex.hpp"
#include "base/time.hpp"

namespace outboxd {

/// Wakes whoever sleeps on it. A ring while nobody sleeps ends the next sleep at once.
class Bell {
 public:
  void ring();
  void sleep_at_most(Duration longest);

 private:
  Mutex mutex_;
  Condition changed_;
  bool rung_ GUARDED_BY(mutex_) = false;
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
