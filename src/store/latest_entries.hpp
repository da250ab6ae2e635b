#pragma once

#include <vector>

#include "base/mutex.hpp"
#include "model/event.hpp"

namespace outboxd {

/// The entries of the latest commits, so that a relay that keeps up need not read them back. What finds no room here
/// is only in the outbox.
class LatestEntries {
 public:
  // For the writer's thread.

  /// Notes an entry of the open transaction.
  void add(const Entry& entry);
  /// Forgets those of them that lie past `last`.
  void roll_back_to(Seq last);
  void commit() EXCLUDES(mutex_);
  /// Their rows may have changed.
  void forget_all() EXCLUDES(mutex_);

  /// The committed entries that directly follow `after`, if they are here. Each is given once.
  std::vector<Entry> take(Seq after) EXCLUDES(mutex_);

 private:
  std::vector<Entry> open_;
  std::size_t open_bytes_ = 0;

  Mutex mutex_;
  std::vector<Entry> committed_ GUARDED_BY(mutex_);
  std::size_t committed_bytes_ GUARDED_BY(mutex_) = 0;
};

}  // namespace outboxd
