#pragma once

#include "model/field.hpp"

namespace outboxd {

/// Most are a webhook's.
FieldList declare_rest_fields();
/// The rules that span fields, for those that have each passed their own. Throws `given.invalid(…)`.
void check_rest_fields(JsonView settings, const Fields& given);

}  // namespace outboxd
