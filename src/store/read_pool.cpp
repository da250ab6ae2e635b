#include "store/read_pool.hpp"

#include "base/problem.hpp"

namespace outboxd {

bool ReadPool::is_exhausted() const {
  const std::lock_guard lock(mutex_);
  return lent_to_workers_ == connections_max - reserved_for_api || lent_ == connections_max;
}

ReadPool::Lease ReadPool::lend(bool to_worker, Duration patience) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] {
    return lent_ < connections_max && (!to_worker || lent_to_workers_ < connections_max - reserved_for_api);
  };
  if (!returned_.wait_for(lock, patience, has_room)) {
    throw Problem(code::overloaded, "Every database connection is busy", "Try again shortly.");
  }
  if (idle_.empty()) {
    auto opened = std::make_unique<Database>(path_, Database::Access::read_only, vfs_);
    // Every commit empties a reader's cache, so a large one buys little.
    opened->script("PRAGMA cache_size = -512");
    idle_.push_back(std::move(opened));
  }
  Lease lease(idle_.back().release(), [this, to_worker](Database* database) { take_back(database, to_worker); });
  idle_.pop_back();
  ++lent_;
  lent_to_workers_ += to_worker ? 1 : 0;
  return lease;
}

void ReadPool::take_back(Database* database, bool from_worker) {
  database->roll_back();
  const std::lock_guard lock(mutex_);
  idle_.emplace_back(database);
  --lent_;
  lent_to_workers_ -= from_worker ? 1 : 0;
  returned_.notify_all();
}

}  // namespace outboxd
