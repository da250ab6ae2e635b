#pragma once

#include <vector>

#include "collections/catalog.hpp"
#include "collections/queries/query.hpp"

namespace outboxd {

struct Plan {
  /// Null for the collection itself, by id.
  const RecordIndex* index = nullptr;
  std::vector<KeySpan> spans{{}};
  bool backward = false;
  /// Within a span, records come in the order of this many of the query's leading terms.
  std::size_t ordered_terms = 0;
};

/// The few plans that may be the quickest, likeliest first. They point into `rules`. Nothing is known of how values are
/// spread, so the caller walks them by turns, and takes the answer of the one that ends first.
std::vector<Plan> plans_for(const RecordQuery& query, const CollectionRules& rules, bool needs_order);

/// The index that would serve the query best. Empty if none could help.
SortTerms best_index_for(const RecordQuery& query);

}  // namespace outboxd
