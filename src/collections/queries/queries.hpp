#pragma once

#include <atomic>
#include <functional>

#include "base/mutex.hpp"
#include "collections/queries/walk.hpp"

namespace outboxd {

class Store;

/// Runs queries within the time limit. Those that need one snapshot for long go one at a time, so that they can neither
/// use up the readers nor keep the log from starting over. Callable from any thread.
class Queries {
 public:
  enum class Purpose { page, totals };
  /// Gets the plans, and gives what to do with each one's records. If the query has to start over, it is called again.
  using Start = std::function<std::vector<Walk::Visit>(const std::vector<Plan>&)>;

  Queries(Store& store, Duration time_limit) : store_(store), time_limit_(time_limit) {}

  void set_time_limit(Duration limit) { time_limit_ = limit; }

  /// Returns which of the plans came to its end. Throws `query_too_slow` or `overloaded`.
  std::size_t run(const RecordQuery& query, Purpose purpose, const Start& start) EXCLUDES(mutex_);

 private:
  /// Empty if it would hold its snapshot for long, and may not.
  std::optional<std::size_t> attempt(const RecordQuery& query, Purpose purpose, const Start& start, bool may_be_long);
  /// Waits until no other long query runs. The result lets the next one in when it ends.
  std::shared_ptr<void> wait_for_turn() EXCLUDES(mutex_);
  void let_log_start_over();

  Store& store_;
  std::atomic<Duration> time_limit_;
  Mutex mutex_;
  Condition ended_;
  bool is_long_one_running_ GUARDED_BY(mutex_) = false;
};

}  // namespace outboxd
