#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/mutex.hpp"
#include "sqlite/damage_signs.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// Read-only connections, opened as they are needed. Requests, background duties and deliveries each have their own
/// share, so that none can starve another. Callable from any thread.
class ReadPool {
 public:
  /// Gives the connection back when it ends.
  using Lease = std::unique_ptr<Database, std::function<void(Database*)>>;

  ReadPool(std::string path, std::string vfs, DamageSigns& damage_signs)
      : path_(std::move(path)), vfs_(std::move(vfs)), damage_signs_(damage_signs) {}

  // Each waits a while for a free connection, and then throws `overloaded`.
  Lease for_api() { return lend(Borrower::api, 5s); }
  Lease for_worker() { return lend(Borrower::worker, 2s); }
  /// For the dispatcher alone, which all lanes are waiting on.
  Lease for_lanes() { return lend(Borrower::lanes, 20ms); }

  /// A connection outside the pool, for a job so long that one of the pool's would be missed.
  std::unique_ptr<Database> open_another();
  /// Closes the idle connections, with whatever damaged page they may have cached.
  void close_idle() EXCLUDES(mutex_);

  /// Whether some share is all lent.
  bool is_exhausted() const EXCLUDES(mutex_);

 private:
  enum class Borrower { api, worker, lanes };

  Lease lend(Borrower borrower, Duration patience) EXCLUDES(mutex_);
  void take_back(Database* database, Borrower borrower) EXCLUDES(mutex_);

  std::string path_;
  std::string vfs_;
  DamageSigns& damage_signs_;
  mutable Mutex mutex_;
  Condition returned_;
  std::vector<std::unique_ptr<Database>> idle_ GUARDED_BY(mutex_);
  /// What is left of each borrower's share.
  std::map<Borrower, int> free_ GUARDED_BY(mutex_){{Borrower::api, 6}, {Borrower::worker, 3}, {Borrower::lanes, 2}};
};

}  // namespace outboxd
