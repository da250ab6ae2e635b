#pragma once

#include <vector>

#include "model/event.hpp"
#include "model/mirror.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// Where a hit stands in a search's order. That goes through three tiers: a value equals the query; all words are
/// there; the last is only begun. Within a tier it takes the matches in windows of a bounded size, from the highest
/// document number down, and ranks each window by itself. A place names its window, so later pages rank the same one.
struct HitPlace {
  enum class Tier { equal_value, all_words, unfinished, end };

  /// False in a search that began during a reindexing, when equal values could not be looked up.
  bool ranks_equals = true;
  Tier tier = Tier::equal_value;
  /// The window's document numbers, both included. With no bottom, the window has not been chosen.
  std::int64_t top = INT64_MAX;
  std::optional<std::int64_t> bottom;
  std::int64_t score = INT64_MAX;
  std::int64_t number = 0;

  std::string text() const;
  /// Throws a `Problem` unless `text` gave it.
  static HitPlace parse(std::string_view text);
};

/// Up to `query.limit` hits that follow `after`, best first, within the caller's transaction.
std::vector<SearchHit> find_hits(Database& database, DestinationId destination, const SearchQuery& query,
                                 const std::optional<HitPlace>& after);

}  // namespace outboxd
