#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"
#include "base/json_writer.hpp"
#include "domain/event.hpp"

namespace outboxd {

class Where;

/// Which events a destination wants: `events` or `collections`, and `where`.
class Filter {
 public:
  /// Throws a `Problem` that names the field at fault.
  static Filter read(Fields& fields, bool for_index);
  /// From what `to_json` gave.
  static Filter from_json(JsonView json);

  JsonText to_json() const;
  /// Throws if `where` is ill-written, unless `in_use`, which may be null, has the very same: what an earlier release
  /// took as plain names and values keeps working.
  void refuse_new_flaw(const Filter* in_use) const;

  /// An index takes every change in its collections, because a record that stops matching has to leave it.
  bool takes(const Event& event) const;
  /// Whether the stored record belongs in a backfill, or in the index.
  bool takes_record(std::string_view collection, JsonView data) const;
  /// Whether any of the collection's records could.
  bool takes_collection(std::string_view collection) const;

 private:
  bool takes_name(std::string_view type_or_collection) const;

  bool for_index_ = false;
  std::vector<std::string> patterns_;
  JsonText where_json_;
  /// Null for none.
  std::shared_ptr<const Where> where_;
};

/// An event type, in which `*` may stand for any text.
bool is_type_pattern(std::string pattern);

}  // namespace outboxd
