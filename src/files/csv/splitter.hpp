#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/rows.hpp"

struct csv_parser;

namespace outboxd {

struct CsvDialect {
  char separator = ',';
  /// Spaces around a cell are layout, as in `1, "a"`, and no part of it.
  bool is_padded = false;
};

struct CsvRow {
  std::int64_t line = 1;
  std::vector<std::string> cells;
  /// Set where the row cannot be read, though its end is certain.
  std::optional<LineFault> fault;
  /// For each cell: it is empty, and has no quotes either.
  std::vector<bool> is_bare;
};

/// Splits CSV text into rows of cells, and leaves out blank rows. Throws a `LineFault` where a
/// quote leaves the end of a row uncertain, so that rows never merge.
class CsvSplitter {
 public:
  /// The lines before `first_line` are not read at all.
  CsvSplitter(CsvDialect dialect, std::int64_t first_line, std::function<void(const CsvRow&)> take);
  CsvSplitter(const CsvSplitter&) = delete;
  ~CsvSplitter();

  void feed(std::string_view text);
  void finish();

 private:
  /// `piece` holds no line end but at its own end.
  void parse(std::string_view piece);
  void end_row();
  void reset_parser();
  LineFault unclosed_quote() const;

  static void on_cell(void* bytes, std::size_t size, void* self);
  static void on_row(int terminator, void* self);

  std::unique_ptr<csv_parser> parser_;
  std::function<void(const CsvRow&)> take_;
  std::int64_t first_line_;
  CsvRow row_;
  std::size_t row_bytes_ = 0;
  bool row_ended_ = false;
  std::int64_t line_ = 1;
  /// Where the cell that is being read starts.
  std::int64_t cell_line_ = 1;
  bool after_carriage_return_ = false;
};

}  // namespace outboxd
