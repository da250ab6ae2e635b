#pragma once

#include <string>

#include "store/tables/erased.hpp"
#include "store/tables/sequences.hpp"

namespace outboxd {

/// What a box is known to have done that the world remembers, so that a restore must not take it back.
struct Past {
  Seq last_seq{};
  Sequences sequences;
  std::int64_t last_dead_letter = 0;
  ErasedDigests erased;
  /// The latest time that it knew.
  WallTime last_time;
  /// False if some of what knew of it could not be read.
  bool is_whole = true;

  /// Of a database of any format.
  static Past of(Database& database);
  /// Of what `save` wrote. Empty where there is no such file.
  static Past load(const std::string& path);
  /// It survives power loss once this returns.
  void save(const std::string& path) const;

  void add(const Past& other);
  /// Passes over one that only damage can have made, and that would use up the seqs.
  void add_seq(Seq seq);
  /// `row` is one of `counters` or of `sqlite_sequence`.
  void add_counter(const Rows& row);
};

}  // namespace outboxd
