#pragma once

#include <functional>

#include "collections/queries/plan.hpp"

namespace outboxd {

/// Follows a plan in turns of bounded work, and holds nothing open between them. The query must outlive it.
class Walk {
 public:
  /// Gets each record that the query takes, and may move from it. False if no later one of that span can be of use.
  using Visit = std::function<bool(Record&)>;

  Walk(const RecordQuery& query, Plan plan) : query_(query), plan_(std::move(plan)), after_id_(query.after_id) {}

  /// False once there is nothing left.
  bool take_turn(Database& database, const Visit& visit);

 private:
  const RecordQuery& query_;
  /// Its spans shrink to what is left.
  Plan plan_;
  std::optional<std::string> after_id_;
};

}  // namespace outboxd
