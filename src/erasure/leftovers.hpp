// The places besides the outbox that an erased record's values can be in without its subject being a key. Each call
// reads a bounded number of rows on a connection of the pool, and writes only if it finds something.
#pragma once

#include <string>

#include "model/local_copies.hpp"

namespace outboxd {

class Store;

/// The replies that are kept for idempotency keys hold the `value` of each increment.
class KeptValueSearch {
 public:
  /// Returns true if more is left.
  bool remove_some(Store& store, const ErasedSubjects& subjects);

 private:
  std::int64_t after_row_ = 0;
};

/// An index that was dropped keeps its entries for a while, and a record that was damaged leaves its own for good.
class StaleEntrySearch {
 public:
  /// Returns true if more is left.
  bool remove_some(Store& store, const ErasedSubjects& subjects);

 private:
  std::int64_t index_ = 0;
  std::string after_key_;
};

}  // namespace outboxd
