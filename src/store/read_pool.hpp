#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/sqlite.hpp"

namespace outboxd {

/// Read-only connections, opened as they are needed. Callable from any thread.
class ReadPool {
 public:
  static constexpr int connections_max = 6;
  /// Never lent to a worker, so that deliveries cannot starve API requests.
  static constexpr int reserved_for_api = 3;

  /// Gives the connection back when it ends.
  using Lease = std::unique_ptr<Database, std::function<void(Database*)>>;

  ReadPool(std::string path, std::string vfs) : path_(std::move(path)), vfs_(std::move(vfs)) {}

  // Each waits a while for a free connection, and then throws `overloaded`.
  Lease for_api() { return lend(false, 5s); }
  Lease for_worker(Duration patience = 2s) { return lend(true, patience); }
  /// For the dispatcher, which other lanes are waiting on.
  Lease for_lanes() { return for_worker(20ms); }

  bool is_exhausted() const;

 private:
  Lease lend(bool to_worker, Duration patience);
  void take_back(Database* database, bool from_worker);

  std::string path_;
  std::string vfs_;
  mutable std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Database>> idle_;
  int lent_ = 0;
  int lent_to_workers_ = 0;
};

}  // namespace outboxd
