#pragma once

#include "collections/queries/queries.hpp"

namespace outboxd {

/// The fields to group by, and those to add up or take the least and greatest of.
struct Aggregate {
  SortTerms group_by;
  SortTerms sum;
  SortTerms min;
  SortTerms max;
};

/// A JSON list of `{group, count, sum, min, max}`, in the order of `group_by`, all from one snapshot. With nothing to
/// group by, it has one item. Throws `too_many_groups`, and whatever `Queries` does.
JsonText aggregate_records(Queries& queries, const RecordQuery& query, const Aggregate& aggregate);

}  // namespace outboxd
