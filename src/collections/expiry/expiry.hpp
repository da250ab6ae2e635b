#pragma once

#include <memory>
#include <string>

#include "base/time.hpp"

namespace outboxd {

class Store;
class Timeline;
struct CollectionRules;

/// Removes the records that have outlived their collection's `expire_after`. Where writes come faster than its steps
/// get a turn, the writes remove the overdue ones themselves. One thread at a time.
class Expiry {
 public:
  explicit Expiry(Store& store) : store_(store) {}

  /// One small step for each collection. Returns true if the next should follow at once.
  bool run_once();

 private:
  bool tend(const CollectionRules& rules);

  Store& store_;
  std::shared_ptr<const Timeline> timeline_;
  /// When a step first saw `timeline_`.
  Instant time_changed_at_;
};

/// How many of the collection's records that setting would remove at once.
std::int64_t count_outlived(Store& store, const std::string& collection, Duration expire_after);

}  // namespace outboxd
