// The counters of collections' sequences, and how they get past ids that were given in a lost stretch of history.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "sqlite/database.hpp"

namespace outboxd {

std::string sequence_counter(const std::string& collection);
/// The collection whose sequence a counter is, if any.
std::optional<std::string> collection_of_counter(std::string_view name);

/// A property of the same name keeps the hundred thousand that it has reached, in case the counter is lost.
void store_sequence(Database& database, const std::string& collection, std::int64_t next);
/// Where a sequence goes on whose counter is lost. `highest` is the highest of its ids that is left.
std::int64_t past_lost_sequence(Database& database, const std::string& collection, std::int64_t highest);

/// Where ids go on after `known`, if a stretch of history was lost that may have given more: the next million that is
/// at least a hundred thousand away.
std::int64_t past_unknown_ids(std::int64_t known);

/// Where all of a box's sequences stand.
struct Sequences {
  /// Stands for every collection that has no counter of its own, such as one that is declared later.
  static constexpr const char* others = "*";

  /// By collection.
  std::map<std::string, std::int64_t> next;

  std::int64_t of(const std::string& collection) const;
  /// Whether none of these is behind its twin.
  bool covers(const Sequences& twins) const;

  /// Takes note of a counter, if it is a sequence's and within its range.
  void add_counter(std::string_view name, std::int64_t value);
  /// Moves on each that is behind its twin.
  void pass(const Sequences& twins);
  void skip_unknown_ids();
  void save(Database& database) const;
};

/// For a database that has lost its last writes. It says so in the log.
void skip_lost_ids(Database& database);

}  // namespace outboxd
