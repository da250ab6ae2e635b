// Reading records by condition and order. A *plan* is one way to reach every match: the collection by id, or spans of
// an index. A *walk* follows a plan in short turns. `Where` judges each record that a walk meets, so a plan decides
// only how long the answer takes.
#pragma once

#include <string>
#include <vector>

#include "model/query/where.hpp"

namespace outboxd {

struct RecordQuery {
  std::string collection;
  Where where;
  /// Empty for the order of ids.
  SortTerms sort;
  /// Only for the order of ids.
  bool descending = false;
  std::string id_prefix;
  /// Starts past the record that has these keys in `order()`. Empty for the start.
  std::vector<std::string> after_keys;
  /// In the order of ids, that record's id.
  std::optional<std::string> after_id;

  /// A total order.
  SortTerms order() const { return sort.empty() ? SortTerms{{FieldPath::id(), descending}} : with_id(sort); }
  bool takes(const Record& record) const {
    return record.id.starts_with(id_prefix) && where.holds(RecordView::of(record));
  }
};

}  // namespace outboxd
