#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/csv/splitter.hpp"

namespace outboxd {

struct TableStart {
  CsvDialect dialect;
  /// It has a column for each id field.
  CsvRow header;
  std::optional<std::int64_t> units_line;
};

/// Chooses the separator and the header row from `head`, the start of a file or all of it. Empty if it holds no table.
/// Throws a `LineFault` where there is no header, or it is in doubt.
std::optional<TableStart> find_table_start(std::string_view head, bool is_whole, const ImportOptions& options);

/// The column of that name, or else the first that is the same name written another way.
std::optional<std::size_t> find_column(const std::vector<std::string>& cells, std::string_view wanted);

/// The first few, for a message.
std::string list_of(const std::vector<std::string>& names);

/// The column `@id` of an export, if the records' ids are to be taken from it.
std::optional<std::size_t> find_exported_ids(const std::vector<std::string>& cells, const ImportOptions& options);

}  // namespace outboxd
