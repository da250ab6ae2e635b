#pragma once

#include "base/time.hpp"

namespace outboxd {

class Store;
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
};

}  // namespace outboxd
