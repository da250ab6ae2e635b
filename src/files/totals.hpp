#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "files/csv/header.hpp"

namespace outboxd {

/// Adds up a table's columns, to tell a totals row from a record. A sum alone may be chance, so the row must also say
/// what it is, or be unlike the rows above it.
class ColumnSums {
 public:
  explicit ColumnSums(const CsvHeader& header) : header_(header), columns_(header.columns.size()) {}

  /// Adds the row, which has a cell for each named column. If it looks like the totals of those before it, returns a
  /// column that shows so.
  std::optional<std::size_t> add(const std::vector<std::string>& cells);

 private:
  /// Under each notation. Not a number where the cell is none.
  using Amount = std::array<double, 2>;

  struct Cell {
    std::string_view text;
    std::optional<Amount> amount;
    /// Half of its last decimal place, and zero for a whole number.
    double rounding = 0;
  };

  struct Column {
    Amount sum{};
    std::int64_t numbers = 0;
    std::int64_t filled = 0;
    std::int64_t with_digits = 0;
    std::size_t bytes_min = SIZE_MAX;
    std::size_t bytes_max = 0;
  };

  static Cell read(std::string_view text);
  bool adds_up(std::size_t column, const Cell& cell, double tolerance) const;
  std::optional<std::size_t> judge(const std::vector<Cell>& cells) const;

  const CsvHeader& header_;
  std::vector<Column> columns_;
  std::int64_t rows_ = 0;
};

}  // namespace outboxd
