#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "model/query/sort_key.hpp"

namespace outboxd {

class RecordSchema;

/// What an admin has declared about a collection. With none of it, any object is a record.
struct CollectionSettings {
  std::vector<SortTerms> indexes;
  std::vector<SortTerms> unique;
  bool has_sequence = false;
  JsonText schema_json;
  /// Null for none.
  std::shared_ptr<const RecordSchema> schema;
  /// A record is removed this long after its last write.
  std::optional<Duration> expire_after;
  /// If not, only the indexes hear of that.
  bool expire_events = false;

  /// Throws a `Problem` that names the field at fault. If `earlier` has the same schema, it is not compiled again.
  static CollectionSettings read(JsonView json, const CollectionSettings* earlier = nullptr);
  JsonText to_json() const;
};

}  // namespace outboxd
