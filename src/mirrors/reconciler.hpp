#pragma once

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <string>

#include "base/mutex.hpp"
#include "delivery/lane/state.hpp"
#include "delivery/steering.hpp"
#include "delivery/view.hpp"
#include "mirrors/differences.hpp"
#include "store/store.hpp"

namespace outboxd {

class MirrorAuditor;

/// Gives each mirror's upkeep a thread of its own while it has work, so that a mirror that hangs holds up no other.
/// Callable from any thread.
class Reconciler {
 public:
  /// Looks at the mirrors in the data folder at once, so that none is taken for whole while it is not.
  Reconciler(Store& store, Dispatcher& dispatcher);

  /// Compares on the caller's thread. To remove or adopt is to repair.
  Differences reconcile(const std::string& name, bool repair, LostRecords lost = LostRecords::keep) EXCLUDES(mutex_);

  /// Starts what is due, and waits for none of it.
  void start_due() EXCLUDES(mutex_);
  /// Returns once all that was started has ended.
  void join() EXCLUDES(mutex_);
  /// Makes the comparisons that are under way give up.
  void stop() { stopping_ = true; }

 private:
  struct Upkeep {
    std::shared_ptr<MirrorAuditor> auditor;
    /// Its destructor waits for the thread.
    std::shared_future<void> job;
  };

  Upkeep& upkeep_of(DestinationId index) REQUIRES(mutex_);

  Store& store_;
  Dispatcher& dispatcher_;
  DeliveryView view_{dispatcher_};
  std::atomic<bool> stopping_ = false;
  Mutex mutex_;
  std::map<DestinationId, Upkeep> upkeeps_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
