#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "delivery/dispatcher.hpp"
#include "indexing/comparison.hpp"

namespace outboxd {

/// Decides when each index is compared with the records, and mended.
class Reconciler {
 public:
  /// Looks at the indexes in the data folder at once, so that none is taken for whole while it is not.
  explicit Reconciler(Dispatcher& dispatcher);

  /// Callable from any thread; one runs at a time.
  Differences reconcile(const std::string& name, bool repair);

  /// Asks each index that is due whether it is suspect, and mends those that need it.
  void run_once();

  /// Makes a comparison that is under way give up.
  void stop() { stopping_ = true; }

 private:
  void audit(const Outlet& outlet);
  void mend_if_needed(const Outlet& outlet);
  Differences compare(const Outlet& outlet, Seq horizon, bool repair);
  void with_lane(const Outlet& outlet, const std::function<void(Lane&)>& visit);

  Dispatcher& dispatcher_;
  std::mutex mutex_;
  std::atomic<bool> stopping_ = false;
  std::map<DestinationId, Instant> failed_until_;
};

}  // namespace outboxd
