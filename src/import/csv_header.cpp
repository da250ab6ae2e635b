#include "import/csv_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::size_t rows_searched = 20;
constexpr std::size_t columns_named = 12;

/// How the start of a file reads under one separator.
struct Reading {
  CsvDialect dialect;
  CsvRow first;
  std::optional<std::size_t> id_column;
  /// The first later row that could be the header.
  std::optional<std::int64_t> later_header_line;
};

/// The column of that name, or else the first that differs from it only in letter case.
std::optional<std::size_t> find_column(const std::vector<std::string>& cells, std::string_view wanted) {
  std::optional<std::size_t> found;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const std::string_view name = trim(cells[column]);
    if (name == wanted) return column;
    if (!found && to_lower(name) == to_lower(wanted)) found = column;
  }
  return found;
}

Reading read_with(CsvDialect dialect, std::string_view head, std::string_view id_field) {
  Reading reading{dialect};
  std::size_t rows = 0;
  CsvSplitter splitter(dialect, [&](const CsvRow& row) {
    if (++rows == 1) {
      reading.first = row;
      reading.id_column = find_column(row.cells, id_field);
    } else if (rows <= rows_searched && !reading.later_header_line && find_column(row.cells, id_field)) {
      reading.later_header_line = row.line;
    }
  });
  try {
    splitter.feed(head);
    splitter.finish();
  } catch (const LineFault& fault) {
    // A fault past the first row is met again when the rows are read, unless it comes of where `head` was cut.
    if (rows == 0) reading.first.fault = fault;
  }
  return reading;
}

/// A header with a space after every separator shows that the file is laid out so.
Reading read_with(char separator, std::string_view head, std::string_view id_field) {
  Reading plain = read_with(CsvDialect{separator}, head, id_field);
  const auto& cells = plain.first.cells;
  const auto is_padded = [](const std::string& cell) { return cell.starts_with(' '); };
  if (cells.size() < 2 || !std::all_of(cells.begin() + 1, cells.end(), is_padded)) return plain;
  return read_with(CsvDialect{separator, true}, head, id_field);
}

std::string list_of(const std::vector<std::string>& names) {
  std::string list;
  for (std::size_t at = 0; at < std::min(names.size(), columns_named); ++at) {
    list += (at == 0 ? "" : ", ") + quote(trim(names[at]));
  }
  return names.size() > columns_named ? list + ", …" : list;
}

void check_is_text(const CsvRow& row) {
  for (const std::string& cell : row.cells) {
    if (!is_utf8(cell) || cell.find('\0') != std::string::npos) {
      throw LineFault(row.line, "This is not UTF-8 text", charset_hint);
    }
  }
}

LineFault no_id_column(const std::vector<Reading>& readings, const CsvRow& first, std::string_view id_field) {
  for (const Reading& reading : readings) {
    if (!reading.later_header_line) continue;
    return {first.line,
            fmt::format("This looks like a title: the header, with the column {}, is on line {}", quote(id_field),
                        *reading.later_header_line),
            "Remove the lines above the header."};
  }
  if (first.fault) return *first.fault;
  return {first.line, fmt::format("The header has no column {}, only {}", quote(id_field), list_of(first.cells)),
          "Name the column that holds the ids with id_field=NAME. The first row must name the columns, with commas, "
          "semicolons or tabs between them."};
}

void name_columns(CsvHeader& header, std::string_view id_field) {
  std::set<std::string> names;
  const std::string_view id_spelling = trim(header.cells[header.id_column]);
  for (const std::string& cell : header.cells) {
    const std::string written(trim(cell));
    // Where no column is spelled exactly as asked, two that differ only in case have an equal claim to the id.
    const bool is_id = id_spelling == id_field ? written == id_field : to_lower(written) == to_lower(id_field);
    CsvColumn column{is_id ? std::string(id_field) : written};
    if (!column.name.empty() && !names.insert(column.name).second) {
      throw LineFault(header.line, fmt::format("The header names the column {} twice", quote(written)),
                      "Rename or remove one of them.");
    }
    header.columns.push_back(std::move(column));
  }
}

void type_columns(CsvHeader& header, const ImportOptions& options) {
  for (const auto& [name, type] : options.types) {
    const auto column = find_column(header.cells, name);
    if (!column) {
      throw invalid_parameter(
          "types", fmt::format("names the column {}, but the header has only {}", quote(name), list_of(header.cells)));
    }
    header.columns[*column].type = type;
  }
}

}  // namespace

std::optional<CsvHeader> CsvHeader::find(std::string_view head, const ImportOptions& options) {
  if (trim(head).empty()) return std::nullopt;
  const std::string_view id_field = trim(options.id_field);
  std::vector<Reading> readings;
  for (const char separator : {',', ';', '\t'}) readings.push_back(read_with(separator, head, id_field));
  const auto merit = [](const Reading& reading) {
    return std::tuple(reading.id_column.has_value(), reading.first.cells.size(), reading.first.fault.has_value());
  };
  const Reading& best = *std::ranges::max_element(readings, {}, merit);

  check_is_text(best.first);
  if (!best.id_column) throw no_id_column(readings, best.first, id_field);
  if (best.first.fault) throw LineFault(*best.first.fault);
  CsvHeader header{best.dialect, best.first.line, best.first.cells, {}, *best.id_column};
  name_columns(header, id_field);
  type_columns(header, options);
  return header;
}

}  // namespace outboxd
