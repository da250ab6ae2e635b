#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "collections/schema/work_budget.hpp"
#include "json/view.hpp"

namespace outboxd {

/// One keyword that looks at a value alone, such as `minimum` or `pattern`.
struct ValueRule {
  std::function<bool(JsonView, WorkBudget&)> holds;
  /// As in `must be at least 5`. It never quotes the value.
  std::string complaint;
};

/// Empty if the keyword is not such a one. Throws `std::invalid_argument`, saying what the operand must be.
std::optional<ValueRule> read_value_rule(std::string_view keyword, JsonView operand);

}  // namespace outboxd
