#pragma once

#include "base/mutex.hpp"
#include "store/store.hpp"

namespace outboxd {

class Dispatcher;

/// Carries the queue's progress to SQLite, waiting for both disks' syncs while the lanes go on. Callable from any
/// thread.
class ProgressSaver {
 public:
  ProgressSaver(Store& store, Dispatcher& dispatcher, Random& random)
      : store_(store), dispatcher_(dispatcher), random_(random) {}

  /// Syncs the queue, then commits its progress together with whatever `also` does. Throws a `Problem`.
  void save(const Writer::Work& also = {}) EXCLUDES(mutex_);
  /// Saves if anything has changed, and never throws.
  void save_when_due() EXCLUDES(mutex_);
  /// Makes SQLite's list of dead letters complete.
  void save_dead_letters() EXCLUDES(mutex_);
  /// Runs `work`, during which no save is made. It is told the token of the last one since the work before, if any.
  void hold_saves(const std::function<void(std::optional<std::int64_t> token)>& work) EXCLUDES(mutex_);

 private:
  Store& store_;
  Dispatcher& dispatcher_;
  Random& random_;
  /// One save at a time. Taken before the dispatcher's lock.
  Mutex mutex_;
  std::optional<std::int64_t> last_token_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
