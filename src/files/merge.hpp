#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "files/rows.hpp"
#include "json/view.hpp"

namespace outboxd {

/// Sets a row's fields in a stored record, and keeps the others. A field is set whole, and keeps its place. A name with
/// dots is a path, as in a query. A table's cell of no stated type takes the type of the value that it replaces, or
/// failing that of the collection's other values, if it reads as that.
class FieldMerge {
 public:
  /// `options` outlives it.
  explicit FieldMerge(const ImportOptions& options) : options_(options) {}

  /// For a table, before its rows.
  void name_columns(const TableColumns& table);

  /// `stored` is empty for a new record. Throws a `Problem` for a number that can be read in two ways.
  JsonText applied_to(std::optional<JsonView> stored, const std::string& id, JsonView row) const;
  /// Whether the row has a cell that `applied_to` may throw for.
  bool is_doubtful(JsonView row) const;

  /// The top-level fields and the columns' paths that have a value in `before`, and none in `after`.
  std::vector<std::string> fields_lost(JsonView before, JsonView after) const;

 private:
  struct Column {
    bool has_stated_type = false;
    /// Of the first stored records' values.
    std::optional<JsonType> usual_type;
    /// In those records it is a path, and no field's name.
    bool is_nested = false;
  };

  /// What the cell stands for where `stored` is.
  JsonText value_of(const std::string& name, JsonView cell, std::optional<JsonView> stored) const;
  std::optional<JsonText> read_as(JsonType type, const std::string& name, std::string_view text) const;
  /// For a name with dots that the stored record has no field of.
  JsonText with_path(JsonText data, std::optional<JsonView> stored, const std::string& path, JsonView cell) const;

  const ImportOptions& options_;
  /// Empty unless the file is a table.
  std::map<std::string, Column, std::less<>> columns_;
  /// The columns with dots.
  std::vector<std::string> paths_;
  bool commas_separate_ = false;
  bool shapes_new_records_ = false;
};

}  // namespace outboxd
