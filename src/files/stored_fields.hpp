#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "json/view.hpp"

namespace outboxd {

/// What some of a collection's records show of its fields.
class StoredFields {
 public:
  void add(JsonView record);

  /// The top-level ones.
  const std::set<std::string>& names() const { return names_; }
  /// The type that all values at the path have, blank ones aside.
  std::optional<JsonType> type_at(std::string_view path) const;
  /// Whether the path starts at an object, and is no field's own name.
  bool is_nested(const std::string& path) const;

 private:
  void add_types(JsonView object, const std::string& prefix);

  std::set<std::string> names_;
  /// Empty where they differ.
  std::map<std::string, std::optional<JsonType>, std::less<>> types_;
};

}  // namespace outboxd
