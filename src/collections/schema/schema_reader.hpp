#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collections/schema/value_rules.hpp"

namespace outboxd {

/// What one subschema asks besides what the library checks. Each number is an index into `SplitSchema::parts`.
struct OwnKeywords {
  std::vector<ValueRule> rules;
  std::optional<std::size_t> reference;
  std::optional<std::size_t> property_names;
  std::vector<std::pair<ValueRule, std::size_t>> pattern_properties;
  /// Only beside `pattern_properties`: for the members that match none of those and are not among `properties`.
  std::optional<std::size_t> additional_properties;
  /// Sorted.
  std::vector<std::string> properties;
  /// How many subschemas enclose this one in its part, and it.
  int levels = 1;
};

/// A schema, split into trees with no `$ref`, since the library follows those without end.
struct SplitSchema {
  /// In a part, the keyword whose number is an index into `own`.
  static constexpr const char* own_keyword = "own";

  /// The first is the root.
  std::vector<JsonText> parts;
  std::vector<OwnKeywords> own;
};

/// Throws `invalid_field`, with the path at fault.
SplitSchema split_schema(JsonView schema);

}  // namespace outboxd
