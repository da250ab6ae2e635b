#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "base/mutex.hpp"
#include "base/worker.hpp"
#include "sinks/outboxd/wire.hpp"

namespace outboxd::up {

/// This box, as all its uplinks present it. It is made before the store opens, and nothing goes up until it has been
/// told who it is. Callable from any thread.
class Self {
 public:
  /// The boxes that a collection's records have passed through, with this one. May throw a `Problem`.
  using FindPath = std::function<std::vector<std::string>(const std::string& collection)>;

  /// Rings the bell, so that a run is begun.
  void want();
  bool is_wanted() const { return is_wanted_; }
  Bell& bell() { return bell_; }

  void begin_run(const Caller& caller, FindPath find_path) EXCLUDES(mutex_);
  /// Once it has returned, `find_path` is no longer called.
  void end_run() EXCLUDES(mutex_);

  /// Empty outside a run.
  std::optional<JsonText> caller() const EXCLUDES(mutex_);
  std::vector<std::string> path_of(const std::string& collection) const EXCLUDES(mutex_);
  std::int64_t take_batch_number() { return ++batches_; }

 private:
  std::atomic<bool> is_wanted_ = false;
  std::atomic<std::int64_t> batches_ = 0;
  Bell bell_;
  mutable Mutex mutex_;
  std::optional<JsonText> caller_ GUARDED_BY(mutex_);
  FindPath find_path_ GUARDED_BY(mutex_);
};

}  // namespace outboxd::up
