#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"
#include "base/json_writer.hpp"
#include "domain/event.hpp"

namespace outboxd {

/// Which events a destination wants: `events` or `collections`, and `where`.
class Filter {
 public:
  /// Throws a `Problem` that names the field at fault.
  static Filter read(Fields& fields, bool for_index);
  /// From what `to_json` gave.
  static Filter from_json(JsonView json);

  JsonText to_json() const;

  /// An index takes every change in its collections, because a record that stops matching has to leave it.
  bool takes(const Event& event) const;
  /// Whether the stored record belongs in a backfill, or in the index.
  bool takes_record(std::string_view collection, JsonView data) const;
  /// Whether any of the collection's records could.
  bool takes_collection(std::string_view collection) const;

 private:
  enum class Test { equal, unequal, one_of, exists, greater, at_least, less, at_most };

  struct Condition {
    std::string path;
    Test test;
    JsonText operand;

    bool holds(JsonView data) const;
  };

  void read_conditions(const Fields& fields, const std::string& path, JsonView wanted);
  bool takes_name(std::string_view type_or_collection) const;
  bool conditions_hold(JsonView data) const;

  bool for_index_ = false;
  std::vector<std::string> patterns_;
  JsonText where_;
  std::vector<Condition> conditions_;
};

/// Numbers are equal by value and strings by content, however either is spelt.
bool json_equal(JsonView left, JsonView right);

}  // namespace outboxd
