// The tail: the last few entries of the outbox, which the counters do not count yet. A commit that only adds such
// entries writes no counter, and so one page less. The counter `tail_through` says how far a tail may reach, or is
// zero.
#pragma once

#include <map>
#include <string>

#include "model/record.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

struct Tail {
  Seq through{};
  /// These three are of its last entry, and zero if it has none.
  Seq last_seq{};
  Instant at;
  WallTime timestamp;
  std::int64_t bytes = 0;
  /// By collection. No entry of a tail tells of a removal.
  std::map<std::string, std::int64_t, std::less<>> created;

  enum class Damaged { throws, is_left_out };
  static Tail read(Database& database, Damaged damaged = Damaged::throws);

  /// Whether a tail can change that counter.
  static bool moves(std::string_view counter);
  /// What the counter comes to, whose row says `stored`.
  std::int64_t applied_to(std::string_view counter, std::int64_t stored) const;
};

/// Counts the tail, and so ends it. For whoever changes the database without a `Writer`.
void count_tail(Database& database, Tail::Damaged damaged = Tail::Damaged::throws);

}  // namespace outboxd
