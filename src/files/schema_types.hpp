#pragma once

#include "files/options.hpp"
#include "json/view.hpp"

namespace outboxd {

/// The type of each top-level property in a JSON Schema, also through `$ref`, `allOf`, and an `anyOf` or `oneOf` with
/// null. A property that may be text, or has no one type, is text.
ColumnTypes types_in_schema(JsonView schema);

}  // namespace outboxd
