#pragma once

#include "base/zone.hpp"
#include "collections/queries/queries.hpp"

namespace outboxd {

namespace code {
inline constexpr Code invalid_value{422, "invalid_value"};
}  // namespace code

/// The fields to group by, and those to total. A field to group by may end in a unit of time, as in `at:day`.
struct Aggregate {
  SortTerms group_by;
  SortTerms sum;
  SortTerms min;
  SortTerms max;
  SortTerms avg;
  /// A value that a total cannot take is counted, and not refused.
  bool skip_invalid = false;
  /// For the units of time.
  Zone zone = box_zone();
  /// Chooses among the records that match. Null takes all.
  std::function<bool(const Record&)> takes;
};

/// A JSON list of `{group, count, sum, avg, min, max, left_out}`, in the order of `group_by`, all from one snapshot.
/// With nothing to group by, it has one item. `left_out`, unless it is null, is told how many values were skipped in
/// all. Throws `invalid_value`, `too_many_groups`, and whatever `Queries` does.
JsonText aggregate_records(Queries& queries, const RecordQuery& query, const Aggregate& aggregate,
                           std::int64_t* left_out = nullptr);

}  // namespace outboxd
