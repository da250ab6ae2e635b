#pragma once

#include <set>
#include <string>
#include <vector>

#include "json/view.hpp"

namespace outboxd {

/// Sets a row's fields in a stored record, and keeps the others. A field is set whole, and keeps its place.
struct FieldMerge {
  using Names = std::set<std::string, std::less<>>;

  /// A table's. Where a row has no value for one, its cell was blank, and that makes no field.
  Names columns;
  /// The file is an edited export, so a cell that reads as the stored value was exported leaves that as it is.
  bool is_export = false;
  /// Columns that an export has added, and that the record need not have.
  Names added_columns;

  JsonText applied_to(JsonView stored, JsonView row) const;
};

/// It is null, or text with nothing but white space.
bool holds_nothing(JsonView value);

/// The top-level fields that have a value in `before`, and none in `after`.
std::vector<std::string> fields_lost(JsonView before, JsonView after);

}  // namespace outboxd
