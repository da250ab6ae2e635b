#pragma once

#include <optional>

#include "json/fields.hpp"
#include "model/query/field_path.hpp"

namespace outboxd {

/// Adds to one number in a record, exactly. The JSON that it was read from must outlive it.
struct Increment {
  FieldPath field;
  JsonView by;
  std::optional<JsonView> min;
  std::optional<JsonView> max;
  /// A record that is missing counts as `{}`.
  bool creates = false;

  /// Throws a `Problem` that names the field at fault.
  static Increment read(Fields& fields);

  struct Result {
    /// All else in it keeps its place and its spelling.
    JsonText data;
    JsonText value;
  };

  /// Throws `out_of_range` or `not_a_number`, which tell what is stored only if `may_tell`.
  Result applied_to(JsonView data, bool may_tell) const;
};

}  // namespace outboxd
