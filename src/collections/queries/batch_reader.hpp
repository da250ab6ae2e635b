#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "base/mutex.hpp"
#include "collections/queries/plan.hpp"

namespace outboxd {

/// Reads batches of records on a thread of its own, a few ahead of whoever takes them.
class BatchReader {
 public:
  struct Batch {
    std::vector<Record> records;
    /// What comes next, and is left for the taker to read.
    std::optional<Plan> unread;
  };

  /// Fills a batch, and returns whether more may follow.
  using Read = std::function<bool(Batch&)>;

  explicit BatchReader(Read read);
  ~BatchReader();

  /// Empty after the last. Throws what reading threw.
  std::optional<Batch> next() EXCLUDES(mutex_);

 private:
  void run(const Read& read) EXCLUDES(mutex_);

  Mutex mutex_;
  Condition changed_;
  std::deque<Batch> ready_ GUARDED_BY(mutex_);
  /// There is no more, or no more is wanted.
  bool is_over_ GUARDED_BY(mutex_) = false;
  std::exception_ptr failure_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace outboxd
