#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "files/csv/formulas.hpp"
#include "files/csv/header.hpp"
#include "files/totals.hpp"
#include "files/typed_rows.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

constexpr std::string_view code_fence = "```";

/// Makes records of the rows below a header.
class CsvTable {
 public:
  CsvTable(CsvHeader header, const ImportOptions& options, Scratch& scratch, RowSink& sink)
      : header_(std::move(header)),
        options_(options),
        sink_(options, header_.types, header_.commas_separate(), scratch, sink),
        totals_(header_) {
    std::vector<std::string> names;
    for (const CsvColumn& column : header_.columns) {
      const bool is_field = !column.name.empty() && !column.is_fact;
      keys_.push_back(is_field ? JsonWriter().value(column.name).take() : "");
      if (is_field) names.push_back(column.name);
    }
    sink.name_columns({names, header_.types, header_.commas_separate()});
  }

  const CsvHeader& header() const { return header_; }

  void take(const CsvRow& row) {
    if (const auto fault = fault_of(row)) {
      // Notes under a table end it as the file's end does.
      release_suspect(row.cells.size() < header_.columns.size());
      sink_.refuse(*fault);
      return;
    }
    release_suspect(false);
    const auto column = options_.keeps_totals ? std::nullopt : totals_.add(row.cells);
    // A row with a seq came from a record, whatever it adds up to.
    if (column && (!header_.seq_column || trim(row.cells[*header_.seq_column]).empty())) {
      suspect_.emplace(row, *column);
    } else {
      pass_on(row);
    }
  }

  void finish() {
    release_suspect(true);
    sink_.finish();
  }

 private:
  void release_suspect(bool is_last) {
    if (!suspect_) return;
    const auto [row, column] = *std::exchange(suspect_, std::nullopt);
    if (!is_last) {
      pass_on(row);
      return;
    }
    sink_.refuse({row.line,
                  fmt::format("This is a totals row: {} is the sum of the column {}", quote(trim(row.cells[column])),
                              quote(header_.columns[column].name)),
                  "Remove it, or if it is a record, give totals=keep."});
  }

  std::optional<LineFault> fault_of(const CsvRow& row) const {
    if (row.fault) return row.fault;
    if (row.cells == header_.cells && !options_.unescapes) {
      return LineFault(row.line, "The row repeats the header", "Remove it.");
    }
    const auto& columns = header_.columns;
    for (std::size_t at = 0; at < std::max(row.cells.size(), columns.size()); ++at) {
      const bool is_named = at < columns.size() && !columns[at].name.empty();
      const bool has_cell = at < row.cells.size();
      if (is_named && has_cell && !is_utf8(row.cells[at])) {
        return LineFault(row.line, fmt::format("The column {} is not UTF-8", quote(columns[at].name)), charset_hint);
      }
      if (is_named ? has_cell : !has_cell || trim(row.cells[at]).empty()) continue;
      if (has_cell && at < columns.size()) {
        return LineFault(row.line, fmt::format("Column {} holds {}, but has no name", at + 1, quote(row.cells[at])),
                         "Name it in the header, or remove it.");
      }
      return LineFault(
          row.line,
          fmt::format("The row has {}, and the header {}", counted(std::ssize(row.cells), "cell"), columns.size()),
          "Give each row a cell for each column, and quote cells that hold the separator or a line break.");
    }
    const auto is_empty = [&](std::size_t column) { return row.cells[column].empty(); };
    if (row.line == header_.units_line && std::ranges::all_of(header_.id_columns, is_empty)) {
      return LineFault(row.line, "This is a row of units: it has no values where the rows below it have",
                       fmt::format("Remove it, or if it is a record, give header_line={}.", header_.line));
    }
    return std::nullopt;
  }

  void pass_on(const CsvRow& row) {
    const auto text_at = [&](std::size_t at) {
      return options_.removes_guards() ? unescape_formula(row.cells[at]) : std::string_view(row.cells[at]);
    };
    std::optional<Seq> seq;
    try {
      if (header_.seq_column) seq = read_seq(row.line, text_at(*header_.seq_column));
    } catch (const LineFault& fault) {
      sink_.refuse(fault);
      return;
    }
    JsonWriter out;
    out.reserve(last_record_bytes_ + last_record_bytes_ / 2);
    out.begin_object();
    for (std::size_t at = 0; at < header_.columns.size(); ++at) {
      if (keys_[at].empty() || (options_.unescapes && row.is_bare[at])) continue;
      out.key(JsonView::trusted(keys_[at])).value(text_at(at));
    }
    const JsonText record = out.end_object().take_json();
    last_record_bytes_ = record.text().size();
    std::vector<std::string> id_parts;
    id_parts.reserve(header_.id_columns.size());
    for (const std::size_t column : header_.id_columns) id_parts.emplace_back(text_at(column));
    if (header_.spare_id_column && id_parts.front().empty()) id_parts.front() = text_at(*header_.spare_id_column);
    sink_.accept({row.line, std::move(id_parts), record.view(), seq});
  }

  CsvHeader header_;
  const ImportOptions& options_;
  TypedRows sink_;
  ColumnSums totals_;
  /// Each column's name as JSON. Empty for one that makes no field.
  std::vector<std::string> keys_;
  std::size_t last_record_bytes_ = 0;
  /// A row that is one of totals if it proves to be the last, and the column that shows it.
  std::optional<std::pair<CsvRow, std::size_t>> suspect_;
};

class CsvReader final : public RowReader {
 public:
  CsvReader(const ImportOptions& options, Scratch& scratch, RowSink& sink)
      : options_(options), scratch_(scratch), sink_(sink) {}

  void feed(std::string_view text) override {
    if (!splitter_) {
      // The header is always looked for in the same bytes, however the network cuts them.
      const std::string_view part = text.substr(0, limits::import_header_bytes_max - head_.size());
      head_ += part;
      text.remove_prefix(part.size());
      if (text.empty()) return;
      start(false);
      if (!splitter_) throw header_too_far();
    }
    splitter_->feed(text);
  }

  void finish() override {
    if (!splitter_) start(true);
    if (!splitter_ || !table_) return;
    splitter_->finish();
    table_->finish();
  }

 private:
  static LineFault header_too_far() {
    return {1, "The header must end within the first " + format_size(limits::import_header_bytes_max)};
  }

  void start(bool is_whole) {
    auto header = CsvHeader::find(head_, is_whole, options_);
    if (!header) return;
    pass_over_preamble(*header);
    splitter_.emplace(header->dialect, header->line, [this](const CsvRow& row) { take(row); });
    table_ = std::make_unique<CsvTable>(std::move(*header), options_, scratch_, sink_);
    splitter_->feed(std::exchange(head_, {}));
  }

  void pass_over_preamble(const CsvHeader& header) {
    const std::string padding{' ', '\t', '"', header.dialect.separator};
    std::string_view rest = head_;
    for (std::int64_t line = 1; line < header.line; ++line) {
      const std::string_view text = rest.substr(0, rest.find_first_of("\r\n"));
      rest.remove_prefix(text.size());
      rest.remove_prefix(std::min<std::size_t>(rest.size(), rest.starts_with("\r\n") ? 2 : 1));
      if (text.find_first_not_of(padding) == std::string_view::npos) continue;
      is_fenced_ = is_fenced_ || text.starts_with(code_fence);
      sink_.pass_over(line, text);
    }
  }

  void take(const CsvRow& row) {
    if (row.line == table_->header().line) {
      if (row.cells != table_->header().cells) throw header_too_far();
    } else if (is_fenced_ && row.cells.size() == 1 && trim(row.cells[0]) == code_fence) {
      sink_.pass_over(row.line, code_fence);
    } else {
      table_->take(row);
    }
  }

  const ImportOptions& options_;
  Scratch& scratch_;
  RowSink& sink_;
  /// The start of the file, kept until the header has been found in it.
  std::string head_;
  /// It was copied from a chat or a manual, with the fence around it.
  bool is_fenced_ = false;
  std::unique_ptr<CsvTable> table_;
  std::optional<CsvSplitter> splitter_;
};

}  // namespace

std::unique_ptr<RowReader> make_csv_reader(const ImportOptions& options, Scratch& scratch, RowSink& sink) {
  return std::make_unique<CsvReader>(options, scratch, sink);
}

}  // namespace outboxd
