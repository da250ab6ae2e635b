// JSON Schema, draft 7. Valijson checks a record's structure. It is never given the keywords that it would get wrong or
// could hang on: those are checked through its hook for custom constraints, with exact numbers and RE2. Its own error
// messages are never asked for.
#pragma once

#include <cstdint>
#include <memory>

#include "json/view.hpp"

namespace outboxd {

/// A collection's `schema`. Callable from any thread.
class RecordSchema {
 public:
  /// Throws `invalid_field`, with the path at fault, for a schema that could not be enforced as it is written.
  explicit RecordSchema(JsonView schema);
  ~RecordSchema();

  /// Throws `schema_violation`, with the path in `field`, also if the check takes more work than a record of that size
  /// may. Returns the work done, of which 200,000 units take about a millisecond.
  std::int64_t check(JsonView record) const;

 private:
  struct Compiled;

  std::unique_ptr<const Compiled> compiled_;
};

}  // namespace outboxd
