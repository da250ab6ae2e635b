#include "base/worker.hpp"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "base/log.hpp"

namespace outboxd {

void Bell::ring() {
  {
    const Lock lock(mutex_);
    if (std::exchange(rung_, true)) return;
  }
  changed_.notify_one();
}

void Bell::sleep_at_most(Duration longest) {
  const Lock lock(mutex_);
  if (longest > 0ms) {
    changed_.wait_for(mutex_, std::min<Duration>(longest, 1h), [this]() REQUIRES(mutex_) { return rung_; });
  }
  rung_ = false;
}

Worker::Worker(const char* name, Bell& bell, std::function<Duration()> step)
    : bell_(bell), thread_([name, &bell, step = std::move(step)](const std::stop_token& stop) {
        name_this_thread(name);
        std::string last_error;
        while (!stop.stop_requested()) {
          Duration pause = 2s;
          try {
            pause = step();
            last_error.clear();
          } catch (const std::exception& error) {
            if (std::exchange(last_error, error.what()) != error.what()) log::error("{}: {}", name, last_error);
          }
          bell.sleep_at_most(pause);
        }
      }) {}

Worker::~Worker() {
  thread_.request_stop();
  bell_.ring();
}

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

}  // namespace outboxd
