#pragma once

#include <functional>

#include "collections/queries/aggregate.hpp"
#include "schedule/rule.hpp"

namespace outboxd {

/// What a scheduled event's `report` asks for, and the data that answers it.
class Report {
 public:
  /// For an event whose own data that is, which must outlive it. Throws a `Problem` that names the field at fault.
  Report(const ScheduleRule& rule, JsonView own_data);

  /// The aggregate's answer, for the matching records that `takes` too. None of those was created before `earliest`.
  /// Where the aggregate is refused, it has `error`, and as much as can still be said. Throws only what may pass.
  JsonText totals(Queries& queries, std::optional<WallTime> earliest,
                  const std::function<bool(const Record&)>& takes) const;
  /// The event's own data, then `totals`, `from` and `to`.
  JsonText data(JsonView totals, TimeSpan span) const;

 private:
  JsonText answer(Queries& queries, const RecordQuery& query, const Aggregate& aggregate) const;

  JsonView own_data_;
  RecordQuery query_;
  Aggregate aggregate_;
};

}  // namespace outboxd
