#pragma once

#include <deque>

#include "base/mutex.hpp"
#include "base/worker.hpp"
#include "model/event.hpp"
#include "sinks/search/file.hpp"

namespace outboxd {

/// The one thread that writes `search.db`. Between jobs it clears away the documents of deleted destinations,
/// reindexes words of another version, and gives space back. Callable from any thread.
class SearchWriter {
 public:
  /// Must not throw.
  using Job = std::function<void()>;

  explicit SearchWriter(SearchFile& file);

  /// Jobs run in the order posted.
  void post(Job job) EXCLUDES(mutex_);
  void forget(DestinationId destination) EXCLUDES(mutex_);

 private:
  Duration run_once() EXCLUDES(mutex_);
  /// False when nothing is left to clear away.
  bool sweep();
  /// False when nothing is left to reindex.
  bool reindex();

  SearchFile& file_;
  Mutex mutex_;
  std::deque<Job> jobs_ GUARDED_BY(mutex_);
  std::deque<DestinationId> forgotten_ GUARDED_BY(mutex_);
  /// True at first, because the last run may have ended amid a sweep.
  bool sweep_owed_ = true;
  bool reindexing_owed_ = true;
  bool may_shrink_ = false;
  Bell bell_;
  Worker worker_;
};

}  // namespace outboxd
