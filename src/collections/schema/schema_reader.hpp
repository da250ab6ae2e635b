#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collections/schema/value_rules.hpp"

namespace outboxd {

/// What one subschema asks besides what the library checks. Each number is an index into `SplitSchema::parts`.
struct OwnKeywords {
  /// The members that an object must have, if it has the one named by `beside`.
  struct Required {
    std::optional<std::string> beside;
    std::vector<std::string> names;
  };

  /// A keyword such as `anyOf`, whose failure lies in none of its subschemas. The library judges it, in a part that
  /// holds nothing else, and the words for a failure are ours.
  struct Judged {
    std::size_t part;
    std::string complaint;
  };

  std::vector<ValueRule> rules;
  std::vector<Required> required;
  std::vector<Judged> judged;
  std::optional<std::size_t> reference;
  std::optional<std::size_t> property_names;
  std::vector<std::pair<ValueRule, std::size_t>> pattern_properties;
  /// Only beside `pattern_properties`: for the members that match none of those and are not among `properties`.
  std::optional<std::size_t> additional_properties;
  /// Sorted.
  std::vector<std::string> properties;
  /// How many subschemas enclose this one in its part, and it.
  int levels = 1;
  /// It lies under an `if`, so a record may fail it and still fit.
  bool is_condition = false;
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
