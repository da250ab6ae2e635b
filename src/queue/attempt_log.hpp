#pragma once

#include <vector>

#include "queue/tables.hpp"

namespace outboxd {

/// The tries of each delivery: the first hundred and the latest twenty. No save carries them.
class AttemptLog {
 public:
  explicit AttemptLog(Tables& tables) : tables_(tables) {}

  /// `number` counts the delivery's tries from zero.
  void record(Seq entry, DestinationId destination, int number, const Attempt& attempt);
  std::vector<Attempt> list(Seq entry, DestinationId destination) const;
  /// `entries` is in order.
  void forget(const std::vector<Seq>& entries);

 private:
  Tables& tables_;
};

}  // namespace outboxd
