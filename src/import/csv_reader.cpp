#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "import/csv_header.hpp"
#include "import/csv_splitter.hpp"

namespace outboxd {
namespace {

bool starts_with_digit(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) != 0;
}

/// Drops a plus and leading zeros, and completes `.5`. Every digit that counts stays.
std::string as_json_number(std::string_view cell) {
  std::string number = cell.starts_with('-') ? "-" : "";
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  while (cell.starts_with('0') && starts_with_digit(cell.substr(1))) cell.remove_prefix(1);
  if (cell.starts_with('.')) {
    number += '0';
  } else if (!starts_with_digit(cell)) {
    return {};
  }
  return number.append(cell);
}

std::string as_json_boolean(std::string_view cell) {
  const std::string word = to_lower(cell);
  if (word == "true" || word == "yes" || word == "1") return "true";
  return word == "false" || word == "no" || word == "0" ? "false" : "";
}

JsonText typed_value(std::int64_t line, const CsvColumn& column, std::string_view cell) {
  cell = trim(cell);
  if (cell.empty()) return {};
  try {
    if (column.type == CellType::json) return JsonText::parse(cell, JsonText::depth_max - 1);
    return JsonText::parse(column.type == CellType::number ? as_json_number(cell) : as_json_boolean(cell));
  } catch (const Problem& problem) {
    const std::string start = fmt::format("The column {} holds {}, which is not ", quote(column.name), quote(cell));
    if (column.type == CellType::json) throw LineFault(line, start + "JSON that a record can hold", problem.what());
    if (column.type == CellType::boolean) throw LineFault(line, start + "true, false, yes, no, 1 or 0");
    throw LineFault(line, start + "a number",
                    "Write it like -1234.50, with a decimal point and no grouping or unit, or leave the column text.");
  }
}

class CsvReader final : public RowReader {
 public:
  CsvReader(const ImportOptions& options, RowSink& sink) : options_(options), sink_(sink) {}

  void feed(std::string_view text) override {
    if (splitter_) {
      splitter_->feed(text);
    } else if (head_.append(text).size() >= limits::import_header_bytes_max) {
      start();
      if (!splitter_) throw header_too_far();
    }
  }

  void finish() override {
    if (!splitter_) start();
    if (splitter_) splitter_->finish();
  }

 private:
  static LineFault header_too_far() {
    return {1, "The header must end within the first " + format_size(limits::import_header_bytes_max)};
  }

  void start() {
    auto header = CsvHeader::find(head_, options_);
    if (!header) return;
    header_ = std::move(*header);
    splitter_.emplace(header_.dialect, [this](const CsvRow& row) { take(row); });
    splitter_->feed(std::exchange(head_, {}));
  }

  void take(const CsvRow& row) {
    if (row.line == header_.line) {
      if (row.cells != header_.cells) throw header_too_far();
      return;
    }
    JsonText record;
    try {
      record = record_of(row);
    } catch (const LineFault& fault) {
      sink_.refuse(fault);
      return;
    }
    sink_.accept(row.line, row.cells[header_.id_column], record.view());
  }

  void check_shape(const CsvRow& row) const {
    if (row.fault) throw LineFault(*row.fault);
    if (row.cells == header_.cells) throw LineFault(row.line, "The row repeats the header", "Remove it.");
    const auto& columns = header_.columns;
    for (std::size_t at = 0; at < std::max(row.cells.size(), columns.size()); ++at) {
      const bool is_named = at < columns.size() && !columns[at].name.empty();
      const bool has_cell = at < row.cells.size();
      if (is_named ? has_cell : !has_cell || trim(row.cells[at]).empty()) continue;
      if (has_cell && at < columns.size()) {
        throw LineFault(row.line, fmt::format("Column {} holds {}, but has no name", at + 1, quote(row.cells[at])),
                        "Name it in the header, or remove it.");
      }
      throw LineFault(
          row.line,
          fmt::format("The row has {}, and the header {}", counted(std::ssize(row.cells), "cell"), columns.size()),
          "Give each row a cell for each column, and quote cells that hold the separator or a line break.");
    }
  }

  JsonText record_of(const CsvRow& row) const {
    check_shape(row);
    JsonWriter out;
    out.begin_object();
    for (std::size_t at = 0; at < header_.columns.size(); ++at) {
      const CsvColumn& column = header_.columns[at];
      if (column.name.empty()) continue;
      const std::string& cell = row.cells[at];
      if (!is_utf8(cell)) {
        throw LineFault(row.line, fmt::format("The column {} is not UTF-8", quote(column.name)), charset_hint);
      }
      if (column.type == CellType::string) {
        out.field(column.name, cell);
      } else {
        out.field(column.name, typed_value(row.line, column, cell));
      }
    }
    return out.end_object().take_json();
  }

  const ImportOptions& options_;
  RowSink& sink_;
  /// The start of the file, kept until the header has been found in it.
  std::string head_;
  CsvHeader header_;
  std::optional<CsvSplitter> splitter_;
};

}  // namespace

std::unique_ptr<RowReader> make_csv_reader(const ImportOptions& options, RowSink& sink) {
  return std::make_unique<CsvReader>(options, sink);
}

}  // namespace outboxd
