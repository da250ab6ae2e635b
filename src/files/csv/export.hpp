#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "model/record.hpp"

namespace outboxd {

struct CsvStyle {
  char separator = ',';
  char decimal_mark = '.';
};

/// It has a field `id` that is not its id, which the column `id` then does not show.
bool has_other_id(const Record& record);

/// Gathers the columns that some records need: `id`, and each top-level field in the order met.
class ExportColumns {
 public:
  /// Throws `invalid_parameter` once they are more than a header may hold.
  void add(const Record& record);
  bool covers(const Record& record) const;
  std::vector<std::string> names() const;

 private:
  std::vector<std::string> fields_{"id"};
  std::unordered_set<std::string> known_{"id"};
  std::size_t bytes_ = 0;
  /// Some record has a field `id` that is not its id.
  bool has_other_ids_ = false;
};

/// Writes CSV that a spreadsheet opens without running any of it, and that an import with `unescape` reads back.
class CsvExport {
 public:
  /// A column is a field, a dotted path, or one of `@id`, `@seq`, `@created_at`, `@updated_at` and a copy's `@source`.
  CsvExport(std::vector<std::string> columns, CsvStyle style);

  /// With the byte order mark by which a spreadsheet knows UTF-8.
  std::string header() const;
  void append_row(std::string& out, const Record& record) const;

 private:
  struct NameHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view name) const { return std::hash<std::string_view>()(name); }
  };

  void append_value(std::string& out, JsonView value) const;

  std::vector<std::string> columns_;
  /// Of each column, by its name.
  std::unordered_map<std::string, std::size_t, NameHash, std::equal_to<>> places_;
  bool has_paths_ = false;
  CsvStyle style_;
};

}  // namespace outboxd
