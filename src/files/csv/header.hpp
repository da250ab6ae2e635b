#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/csv/splitter.hpp"

namespace outboxd {

struct CsvColumn {
  /// The field's name in records. Empty for a column with no name, whose cells must be empty too.
  std::string name;
  /// An export wrote it about the record, as it does `@seq`, so it is no field.
  bool is_fact = false;
};

struct CsvHeader {
  CsvDialect dialect;
  std::int64_t line = 1;
  /// As they are written.
  std::vector<std::string> cells;
  std::vector<CsvColumn> columns;
  /// One for each id field.
  std::vector<std::size_t> id_columns;
  /// `id`, where the ids are in `@id`: a row that was added may have only that.
  std::optional<std::size_t> spare_id_column;
  /// With `if_seq`.
  std::optional<std::size_t> seq_column;
  /// By the columns' names.
  ColumnTypes types;
  /// Where the row under the header seems to hold units, not values.
  std::optional<std::int64_t> units_line;

  bool commas_separate() const { return dialect.separator == ',' && columns.size() > 1; }

  /// Finds the header in `head`, the start of a file or all of it, and names and types its columns. Empty for a blank
  /// file. Throws a `LineFault` that says why no row is the header.
  static std::optional<CsvHeader> find(std::string_view head, bool is_whole, const ImportOptions& options);
};

}  // namespace outboxd
