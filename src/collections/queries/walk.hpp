#pragma once

#include <functional>

#include "collections/queries/plan.hpp"
#include "collections/queries/table_scan.hpp"

namespace outboxd {

/// Follows a plan in turns of bounded work, and holds nothing open between them. The query must outlive it.
class Walk {
 public:
  /// Gets each record that the query takes, and may move from it. False if no later one of that span can be of use.
  using Visit = std::function<bool(Record&)>;

  Walk(const RecordQuery& query, Plan plan);

  /// False once there is nothing left.
  bool take_turn(Database& database, const Visit& visit);
  /// For a walk by id: passes over about one turn's records without reading them, and gives the plan for those. Empty
  /// if few are left.
  std::optional<Plan> split_off(Database& database);

 private:
  using Meet = std::function<bool(Record*)>;

  void go_through(Database& database, KeySpan& span, const Meet& meet) const;

  const RecordQuery& query_;
  /// Its spans shrink to what is left, and the next is the last.
  Plan plan_;
  std::optional<TableScan> table_scan_;
};

}  // namespace outboxd
