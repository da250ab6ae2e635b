#pragma once

#include <deque>

#include "base/worker.hpp"
#include "domain/event.hpp"
#include "sinks/index/file.hpp"

namespace outboxd {

/// The one thread that writes `search.db`. Between jobs it clears away the documents of deleted destinations.
/// Callable from any thread.
class IndexWriter {
 public:
  /// Must not throw.
  using Job = std::function<void()>;

  explicit IndexWriter(SearchFile& file);

  /// Jobs run in the order posted.
  void post(Job job);
  void forget(DestinationId destination);

 private:
  Duration run_once();
  /// False when nothing is left to clear away.
  bool sweep();

  SearchFile& file_;
  std::mutex mutex_;
  std::deque<Job> jobs_;
  std::deque<DestinationId> forgotten_;
  /// True at first, because the last run may have ended amid a sweep.
  bool sweep_owed_ = true;
  Bell bell_;
  Worker worker_;
};

}  // namespace outboxd
