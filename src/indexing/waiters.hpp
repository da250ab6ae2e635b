#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <vector>

#include "delivery/lanes.hpp"

namespace outboxd {

class Dispatcher;

/// Requests that wait for their writes to reach every index. They sleep until the dispatcher wakes them.
class Waiters {
 public:
  struct Written {
    RecordKey key;
    Seq seq;
    bool changed;
  };

  /// Whether every index that takes these records has them, within `patience`. False at once if no index takes any, or
  /// too many requests wait already.
  bool wait(Dispatcher& dispatcher, const std::vector<Written>& writes, Duration patience);

  /// Wakes those that are satisfied. Called under the dispatcher's lock.
  void review(const Lanes& lanes, Seq cursor);
  /// Wakes everyone, and lets nobody wait any more.
  void close();

  std::size_t active() const { return active_; }

 private:
  struct Need {
    DestinationId destination;
    std::string subject;
    Seq seq;
    bool changed = true;
  };

  struct Waiter {
    std::vector<Need> unmet;
    std::condition_variable woken;
    bool hopeless = false;
  };

  static std::vector<Need> needs_of(Dispatcher& dispatcher, const std::vector<Written>& writes);
  static void refresh_doubtful(Dispatcher& dispatcher, std::vector<Need>& needs);
  static bool any_given_up(Dispatcher& dispatcher, const std::vector<Need>& needs);
  bool sleep_until_met(Dispatcher& dispatcher, std::vector<Need> needs, Duration patience);

  std::mutex mutex_;
  std::list<Waiter> waiters_;
  std::atomic<std::size_t> active_ = 0;
  bool closed_ = false;
};

}  // namespace outboxd
