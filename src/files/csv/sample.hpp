#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/csv/splitter.hpp"

namespace outboxd {

/// How many rows above a header are passed over without being told to.
inline constexpr std::size_t preamble_rows_max = 50;

/// The first rows of a file as they read under one separator, and what their shapes say about where the table starts.
/// Rows are counted from 0, without the blank ones.
class CsvSample {
 public:
  /// Reads from `first_line` on. Unless `is_whole`, the file goes on after `head`.
  CsvSample(CsvDialect dialect, std::string_view head, bool is_whole, std::int64_t first_line);

  char separator() const { return separator_; }
  /// Never empty: where there is none, it holds one with no cells.
  const std::vector<CsvRow>& rows() const { return rows_; }

  /// How many rows have the table's width. Zero unless that is two cells or more.
  std::size_t table_rows() const { return table_rows_; }

  /// The first row that names every column in use and is followed by the table.
  std::optional<std::size_t> likely_header() const;
  /// A row below `header` that has a better or an equal claim to be the header.
  std::optional<std::size_t> rival_of(std::size_t header) const;
  bool outranks(std::size_t rival, std::size_t header) const;
  /// Whether the rows above `header` are plainly a title or notes, and no part of the table.
  bool is_clear_of_preamble(std::size_t header) const;
  /// It holds no number or date, or it holds a word above a column of them.
  bool looks_like_names(std::size_t row) const;
  bool looks_like_units(std::size_t row) const;

 private:
  enum class Content { nothing, missing, word, value };

  Content content(std::size_t row, std::size_t column) const;
  std::size_t filled(std::size_t row) const;
  /// How many values the column holds below the row; zero if it holds words too.
  std::size_t values_below(std::size_t row, std::size_t column) const;
  bool heads_values(std::size_t row) const;
  bool follows_blank_line(std::size_t row) const;
  bool is_prose(std::size_t row, std::size_t header) const;
  bool names_all_columns(std::size_t row) const;
  void measure();

  char separator_;
  std::vector<CsvRow> rows_;
  std::vector<std::vector<Content>> contents_;
  std::size_t width_ = 1;
  std::size_t table_rows_ = 0;
};

}  // namespace outboxd
