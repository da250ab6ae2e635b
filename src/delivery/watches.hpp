#pragma once

#include <future>
#include <list>

#include "delivery/lanes.hpp"

namespace outboxd {

/// A destination is owed nothing up to `through` any more.
struct Awaited {
  DestinationId destination{};
  Seq through{};
  /// Only this group counts. Without one, the wait also ends when the lane stops flowing.
  std::optional<std::string> group;
};

/// Threads that sleep until some deliveries have ended. Used under the dispatcher's lock.
class Watches {
 public:
  /// The result is false if the deadline comes first, a destination is deleted, or too many wait already.
  std::future<bool> add(std::vector<Awaited> awaited, Instant deadline);
  /// Wakes those whose wait is over. Returns the next deadline.
  Instant review(const Lanes& lanes, Seq cursor, Instant now);
  /// Wakes everyone, in vain.
  void give_up();

  std::size_t size() const { return watches_.size(); }

 private:
  struct Watch {
    std::vector<Awaited> unmet;
    Instant deadline;
    std::promise<bool> met;
  };

  std::list<Watch> watches_;
};

}  // namespace outboxd
