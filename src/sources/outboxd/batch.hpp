#pragma once

#include <string>
#include <vector>

#include "sources/outboxd/owner.hpp"
#include "store/transaction.hpp"

namespace outboxd::follow {

/// The changes that a follower has fetched, and will commit together.
class Batch {
 public:
  void add(Change change);
  bool empty() const { return changes_.empty(); }
  std::size_t bytes() const { return bytes_; }

  /// In order, as the copies of that source. Returns how many records it has changed.
  std::int64_t apply(Transaction& transaction, const std::string& source) const;

 private:
  std::vector<Change> changes_;
  std::size_t bytes_ = 0;
};

}  // namespace outboxd::follow
