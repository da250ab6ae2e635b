#include "files/csv/start.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "files/csv/formulas.hpp"
#include "files/csv/sample.hpp"

namespace outboxd {
namespace {

constexpr std::size_t columns_named = 12;

/// A sample, and its row that is the header.
struct Choice {
  const CsvSample* sample;
  std::size_t row;

  const CsvRow& header() const { return sample->rows()[row]; }
};

/// From Excel's first line `sep=;`.
std::optional<char> declared_separator(std::string_view head) {
  std::string_view line = head.substr(0, head.find_first_of("\r\n"));
  if (line.size() == 7 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, 5);
  if (line.size() < 5 || to_lower(line.substr(0, 4)) != "sep=" || !is_ascii(line) || line[4] == '"')
    return std::nullopt;
  return line.find_first_not_of(line[4], 4) == std::string_view::npos ? std::optional(line[4]) : std::nullopt;
}

void check_is_text(const CsvRow& row) {
  for (const std::string& cell : row.cells) {
    if (!is_utf8(cell) || cell.find('\0') != std::string::npos) {
      throw LineFault(row.line, "This is not UTF-8 text", charset_hint);
    }
  }
}

std::optional<std::string> missing_id(const CsvRow& row, const ImportOptions& options) {
  if (find_exported_ids(row.cells, options)) return std::nullopt;
  std::vector<std::string> names;
  for (const std::string& cell : row.cells)
    names.emplace_back(
        options.removes_guards() ? unescape_formula(options.unescapes ? std::string_view(cell) : trim(cell)) : cell);
  for (const std::string& name : options.id_fields) {
    if (!find_column(names, name)) return name;
  }
  return std::nullopt;
}

/// The sample in which most rows are equally wide. Commas also stand in text and numbers, so they lose a tie.
const CsvSample& most_regular(const std::vector<CsvSample>& samples) {
  return *std::ranges::max_element(samples, {}, [](const CsvSample& sample) {
    const bool is_table = sample.table_rows() > 0;
    const std::size_t header = is_table ? sample.likely_header().value_or(0) : 0;
    const bool is_rare_in_text = is_table && sample.separator() != ',' && sample.separator() != '|';
    const auto width = sample.table_rows() == 1 ? sample.rows()[header].cells.size() : 0;
    return std::tuple(sample.table_rows(), width, is_rare_in_text);
  });
}

LineFault no_id_column(const CsvRow& header, std::string_view name) {
  return {header.line, fmt::format("The header has no column {}, only {}", quote(name), list_of(header.cells)),
          ids_hint};
}

LineFault in_doubt(const CsvRow& one, const CsvRow& other) {
  return {one.line, fmt::format("The header is in doubt: it may be on line {} or on line {}", one.line, other.line),
          fmt::format("Say which with header_line={} or header_line={}, or remove the lines above the header.",
                      one.line, other.line)};
}

/// The first row that names the id fields.
Choice choose_by_ids(const std::vector<CsvSample>& samples, bool is_first_row, const ImportOptions& options) {
  std::vector<Choice> choices;
  for (const CsvSample& sample : samples) {
    const std::size_t rows = is_first_row ? 1 : std::min(sample.rows().size(), preamble_rows_max + 1);
    for (std::size_t row = 0; row < rows; ++row) {
      if (missing_id(sample.rows()[row], options)) continue;
      choices.push_back({&sample, row});
      break;
    }
  }
  if (choices.empty()) {
    const CsvSample& sample = most_regular(samples);
    const CsvRow& header = sample.rows()[is_first_row ? 0 : sample.likely_header().value_or(0)];
    if (header.fault) throw LineFault(*header.fault);
    check_is_text(header);
    throw no_id_column(header, missing_id(header, options).value_or(options.id_fields.front()));
  }
  const Choice best = *std::ranges::max_element(choices, {}, [](const Choice& choice) {
    return std::tuple(-choice.header().line, choice.header().cells.size(), choice.header().fault.has_value());
  });
  if (!best.sample->is_clear_of_preamble(best.row)) throw in_doubt(best.sample->rows()[0], best.header());
  return best;
}

Choice choose_by_shape(const std::vector<CsvSample>& samples, bool is_first_row) {
  const CsvSample& sample = most_regular(samples);
  const auto& rows = sample.rows();
  if (is_first_row) return {&sample, 0};
  auto header = sample.likely_header();
  if (!header && !sample.looks_like_names(0)) {
    throw LineFault(
        rows[0].line, "The header is in doubt: this row holds numbers or dates, not names",
        fmt::format("Add a row that names the columns, or if this is that row, give header_line={}.", rows[0].line));
  }
  if (!header) return {&sample, 0};
  for (auto rival = sample.rival_of(*header); rival; rival = sample.rival_of(*header)) {
    if (!sample.outranks(*rival, *header)) throw in_doubt(rows[*header], rows[*rival]);
    header = rival;
  }
  if (!sample.is_clear_of_preamble(*header)) throw in_doubt(rows[0], rows[*header]);
  return {&sample, *header};
}

/// A header with a space after every separator shows that the file is laid out so.
bool is_padded(const CsvRow& header) {
  const auto starts_with_space = [](const std::string& cell) { return cell.starts_with(' '); };
  return header.cells.size() > 1 && std::all_of(header.cells.begin() + 1, header.cells.end(), starts_with_space);
}

}  // namespace

std::optional<TableStart> find_table_start(std::string_view head, bool is_whole, const ImportOptions& options) {
  if (trim(head).empty()) return std::nullopt;
  const auto declared = declared_separator(head);
  const std::int64_t first_line = options.header_line.value_or(declared ? 2 : 1);
  std::vector<CsvSample> samples;
  for (const char separator : declared ? std::string(1, *declared) : ",;\t|") {
    samples.emplace_back(CsvDialect{separator}, head, is_whole, first_line);
    // Only the padded dialect sees the quotes in `1, "a,b"`.
    if (is_padded(samples.back().rows()[0]) && head.find(std::string{separator, ' ', '"'}) != std::string_view::npos) {
      samples.back() = CsvSample({separator, true}, head, is_whole, first_line);
    }
  }
  const auto is_blank = [](const CsvSample& sample) {
    return sample.rows()[0].cells.empty() && !sample.rows()[0].fault;
  };
  if (std::ranges::any_of(samples, is_blank)) {
    if (options.header_line)
      throw LineFault(first_line, "There is no header on or below this line", "Check header_line=N.");
    return std::nullopt;
  }
  check_is_text(samples.front().rows()[0]);

  const bool is_first_row = options.header_line || options.unescapes;
  const Choice choice = options.id_fields.empty() ? choose_by_shape(samples, is_first_row)
                                                  : choose_by_ids(samples, is_first_row, options);
  const auto read_header = [&](CsvDialect dialect) {
    return TableStart{dialect, CsvSample(dialect, head, is_whole, choice.header().line).rows()[0]};
  };
  TableStart start = read_header({choice.sample->separator()});
  if (!options.unescapes && is_padded(start.header)) start = read_header({choice.sample->separator(), true});
  if (const auto missing = missing_id(start.header, options)) throw no_id_column(start.header, *missing);
  check_is_text(start.header);
  if (start.header.fault) throw LineFault(*start.header.fault);
  if (!is_first_row && choice.sample->looks_like_units(choice.row + 1)) {
    start.units_line = choice.sample->rows()[choice.row + 1].line;
  }
  return start;
}

std::optional<std::size_t> find_column(const std::vector<std::string>& cells, std::string_view wanted) {
  const auto first_equal = [&](const auto& normal) -> std::optional<std::size_t> {
    const auto found = std::ranges::find(cells, normal(wanted), normal);
    return found == cells.end() ? std::nullopt : std::optional<std::size_t>(found - cells.begin());
  };
  if (const auto column = first_equal(trim)) return column;
  if (const auto column = first_equal([](std::string_view name) { return to_lower(trim(name)); })) return column;
  return first_equal(fold_name);
}

std::optional<std::size_t> find_exported_ids(const std::vector<std::string>& cells, const ImportOptions& options) {
  if (!options.has_default_id || cells.empty()) return std::nullopt;
  // Further right, it may be a field of that name, as linked data has.
  if (!options.checks_seqs)
    return cells.front() == escape_formula("@id") ? std::optional<std::size_t>(0) : std::nullopt;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    if (to_lower(unescape_formula(trim(cells[at]))) == "@id") return at;
  }
  return std::nullopt;
}

std::string list_of(const std::vector<std::string>& names) {
  std::string list;
  for (std::size_t at = 0; at < std::min(names.size(), columns_named); ++at) {
    list += (at == 0 ? "" : ", ") + quote(trim(names[at]));
  }
  return names.size() > columns_named ? list + ", …" : list;
}

}  // namespace outboxd
