#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/csv_splitter.hpp"

namespace outboxd {

struct CsvColumn {
  /// The field's name in records. Empty for a column with no name, whose cells must be empty too.
  std::string name;
  CellType type = CellType::string;
};

struct CsvHeader {
  CsvDialect dialect;
  std::int64_t line = 1;
  /// As they are written.
  std::vector<std::string> cells;
  std::vector<CsvColumn> columns;
  std::size_t id_column = 0;

  /// Reads the first row of `head`, the start of a file, under the separator that gives it an id column. Empty for a
  /// blank file. Throws a `LineFault` that says why no row is the header.
  static std::optional<CsvHeader> find(std::string_view head, const ImportOptions& options);
};

}  // namespace outboxd
