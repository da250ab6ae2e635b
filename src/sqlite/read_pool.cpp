#include "sqlite/read_pool.hpp"

#include <algorithm>

#include "base/problem.hpp"

namespace outboxd {

bool ReadPool::is_exhausted() const {
  const Lock lock(mutex_);
  return std::ranges::any_of(free_, [](const auto& share) { return share.second == 0; });
}

std::unique_ptr<Database> ReadPool::open_another() {
  auto opened = std::make_unique<Database>(path_, Database::Access::read_only, vfs_);
  opened->on_damage([&signs = damage_signs_](const std::string& what) { signs.raise(what); });
  // Every commit empties a reader's cache, so a large one buys little.
  opened->script("PRAGMA cache_size = -512; PRAGMA cell_size_check = ON");
  return opened;
}

void ReadPool::close_idle() {
  const Lock lock(mutex_);
  idle_.clear();
}

ReadPool::Lease ReadPool::lend(Borrower borrower, Duration patience) {
  const Lock lock(mutex_);
  if (!returned_.wait_for(mutex_, patience, [&]() REQUIRES(mutex_) { return free_[borrower] > 0; })) {
    throw Problem(code::overloaded, "Every database connection is busy", "Try again shortly.");
  }
  if (idle_.empty()) idle_.push_back(open_another());
  Lease lease(idle_.back().release(), [this, borrower](Database* database) { take_back(database, borrower); });
  idle_.pop_back();
  --free_[borrower];
  return lease;
}

void ReadPool::take_back(Database* database, Borrower borrower) {
  database->roll_back();
  const Lock lock(mutex_);
  idle_.emplace_back(database);
  ++free_[borrower];
  returned_.notify_all();
}

}  // namespace outboxd
