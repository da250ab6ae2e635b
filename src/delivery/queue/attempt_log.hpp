#pragma once

#include <functional>
#include <vector>

#include "delivery/queue/tables.hpp"

namespace outboxd {

/// The tries of each delivery: the first hundred and the latest twenty. No save carries them.
class AttemptLog {
 public:
  /// Returns true if it has changed the attempt.
  using Revise = std::function<bool(DestinationId, Attempt&)>;

  explicit AttemptLog(Tables& tables) : tables_(tables) {}

  /// `number` counts the delivery's tries from zero.
  void record(Seq entry, DestinationId destination, int number, const Attempt& attempt);
  std::vector<Attempt> list(Seq entry, DestinationId destination) const;
  /// Visits the attempts of the entries from `from` up to `below`, and stores those that are changed. It stops after a
  /// few thousand, between two entries. Returns the entry to go on from, which is `below` at the end.
  Seq revise(Seq from, Seq below, const Revise& visit);
  /// The first few entries from `from` up to `below` that have attempts.
  std::vector<Seq> entries_between(Seq from, Seq below) const;
  /// `entries` is in order.
  void forget(const std::vector<Seq>& entries);

 private:
  Tables& tables_;
};

}  // namespace outboxd
