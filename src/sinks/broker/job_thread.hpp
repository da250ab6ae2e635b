#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "base/mutex.hpp"
#include "base/worker.hpp"

namespace outboxd::broker {

/// One thread that does jobs in the order in which they came. Destroying it waits for the one in hand, and drops the
/// rest.
class JobThread {
 public:
  using Job = std::function<void(const std::atomic<bool>& cancelled)>;

  /// `idle` is called whenever there is no job, and returns how soon to call it again.
  JobThread(const char* name, std::function<Duration()> idle);

  /// Returns what cancels the job, which is then not begun. Callable from any thread.
  std::function<void()> add(Job job) EXCLUDES(mutex_);

 private:
  struct Waiting {
    Job job;
    std::shared_ptr<std::atomic<bool>> cancelled;
  };

  Duration run_once() EXCLUDES(mutex_);
  std::optional<Waiting> take_next() EXCLUDES(mutex_);

  std::function<Duration()> idle_;
  Bell bell_;
  Mutex mutex_;
  std::deque<Waiting> waiting_ GUARDED_BY(mutex_);
  Worker worker_;
};

}  // namespace outboxd::broker
