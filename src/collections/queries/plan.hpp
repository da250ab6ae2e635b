#pragma once

#include <vector>

#include "collections/catalog.hpp"
#include "collections/queries/query.hpp"

namespace outboxd {

struct Plan {
  /// Null for the collection itself, whose spans are of ids.
  const RecordIndex* index = nullptr;
  std::vector<KeySpan> spans{{}};
  bool backward = false;
  /// Within a span, records come in the order of this many of the query's leading terms.
  std::size_t ordered_terms = 0;
  /// It is for the whole collection, and the walk may choose the quickest order.
  bool takes_any_order = false;
};

/// Gives the matches in the order of their ids, in the query's direction.
Plan plan_by_id(const RecordQuery& query);

/// The few plans that may be the quickest, likeliest first. They point into `rules`. Nothing is known of how values are
/// spread, so the caller walks them by turns, and takes the answer of the one that ends first.
std::vector<Plan> plans_for(const RecordQuery& query, const CollectionRules& rules, bool needs_order);

/// The index that would serve the query best. Empty if none could help.
SortTerms best_index_for(const RecordQuery& query);

}  // namespace outboxd
