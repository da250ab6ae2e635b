#include "files/csv/sample.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::size_t rows_sampled = 3 * preamble_rows_max;
constexpr std::size_t bytes_at_once = 4 * kib;
constexpr std::size_t value_bytes_max = 64;

bool means_missing(std::string_view text) {
  const std::string word = to_lower(text);
  return word.starts_with('#') ||
         std::ranges::count(split("- -- . ? na n/a n.a. nan null none nil unknown inf -inf infinity", ' '), word) > 0;
}

/// A number, a date or a time.
bool is_value(std::string_view text) {
  if (text.size() > value_bytes_max || text.find_first_of("0123456789") == std::string_view::npos) return false;
  const bool is_timestamp = text.size() > 4 && text.find_first_not_of("0123456789-/.:+ TZ") == std::string_view::npos;
  return is_timestamp || !read_number(text).is_empty() || !read_date(text).is_empty();
}

bool is_year(std::string_view text) {
  const std::int64_t number = parse_integer(trim(text)).value_or(0);
  return number >= 1800 && number < 2200;
}

}  // namespace

CsvSample::CsvSample(CsvDialect dialect, std::string_view head, bool is_whole, std::int64_t first_line)
    : separator_(dialect.separator) {
  CsvSplitter splitter(dialect, first_line, [&](const CsvRow& row) {
    if (rows_.size() < rows_sampled) rows_.push_back(row);
  });
  try {
    for (; !head.empty() && rows_.size() < rows_sampled; head.remove_prefix(std::min(head.size(), bytes_at_once))) {
      splitter.feed(head.substr(0, bytes_at_once));
    }
    if (rows_.empty() || (is_whole && head.empty())) splitter.finish();
  } catch (const LineFault& fault) {
    // A fault past the first row is met again when the rows are read.
    if (rows_.empty()) rows_.push_back({fault.line, {}, fault});
  }
  if (rows_.empty()) rows_.push_back({first_line});
  measure();
}

void CsvSample::measure() {
  std::map<std::size_t, std::size_t> rows_by_width;
  for (const CsvRow& row : rows_) {
    auto& contents = contents_.emplace_back();
    for (const std::string& cell : row.cells) {
      const std::string_view text = trim(cell);
      if (text.empty()) {
        contents.push_back(Content::nothing);
      } else if (text.size() <= value_bytes_max && means_missing(text)) {
        contents.push_back(Content::missing);
      } else {
        contents.push_back(is_value(text) ? Content::value : Content::word);
      }
    }
    if (!row.fault && row.cells.size() > 1) ++rows_by_width[row.cells.size()];
  }
  // Notes may outnumber a short table's rows, but they have fewer cells.
  const auto weight = [](const auto& entry) { return std::pair(entry.second > 1, entry.second * entry.first); };
  const auto usual = std::ranges::max_element(rows_by_width, {}, weight);
  if (usual == rows_by_width.end()) return;
  const auto start = std::ranges::find(rows_, usual->first, [](const CsvRow& row) { return row.cells.size(); });
  const auto from_start = static_cast<std::size_t>(rows_.end() - start);
  // Otherwise these are stray separators in a table of one column.
  const bool is_table = start == rows_.begin() || (usual->second > 1 && 3 * usual->second + 2 >= 2 * from_start);
  if (!is_table) return;
  std::tie(width_, table_rows_) = *usual;
}

CsvSample::Content CsvSample::content(std::size_t row, std::size_t column) const {
  return column < contents_[row].size() ? contents_[row][column] : Content::nothing;
}

std::size_t CsvSample::filled(std::size_t row) const {
  return contents_[row].size() - std::ranges::count(contents_[row], Content::nothing);
}

std::size_t CsvSample::values_below(std::size_t row, std::size_t column) const {
  std::size_t values = 0;
  while (++row < rows_.size()) {
    if (rows_[row].cells.size() < width_) continue;
    // The last row may be one of totals.
    if (content(row, column) == Content::word && (row + 1 < rows_.size() || values < 2)) return 0;
    values += content(row, column) == Content::value ? 1 : 0;
  }
  return values;
}

bool CsvSample::heads_values(std::size_t row) const {
  for (std::size_t column = 0; column < contents_[row].size(); ++column) {
    if (content(row, column) == Content::word && values_below(row, column) > 0) return true;
  }
  return false;
}

bool CsvSample::follows_blank_line(std::size_t row) const {
  std::int64_t end = rows_[row - 1].line;
  for (const std::string& cell : rows_[row - 1].cells) end += std::ranges::count(cell, '\n');
  return rows_[row].line > end + 1;
}

bool CsvSample::is_prose(std::size_t row, std::size_t header) const {
  const auto& cells = rows_[row].cells;
  if (cells.empty() || cells.front().starts_with("# ") || trim(cells.front()).ends_with(':')) return true;
  const auto has_space_after_separator = [](const std::vector<std::string>& all) {
    return all.size() > 1 && all[1].starts_with(' ');
  };
  if (has_space_after_separator(cells) && !has_space_after_separator(rows_[header].cells)) return true;
  return filled(row) == 1 && content(row, 0) != Content::nothing && filled(header) > 1;
}

bool CsvSample::names_all_columns(std::size_t row) const {
  if (rows_[row].fault) return false;
  for (std::size_t column = 0; column < width_; ++column) {
    if (content(row, column) != Content::nothing) continue;
    for (std::size_t below = row + 1; below < rows_.size(); ++below) {
      if (content(below, column) != Content::nothing) return false;
    }
  }
  return filled(row) > 0 && (width_ > 1 || row == 0) && (row == 0 || filled(row) <= width_);
}

bool CsvSample::looks_like_names(std::size_t row) const {
  if (heads_values(row)) return true;
  const auto& cells = rows_[row].cells;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if (content(row, column) != Content::value) continue;
    const bool has_year_below =
        row + 1 < rows_.size() && column < rows_[row + 1].cells.size() && is_year(rows_[row + 1].cells[column]);
    if (!is_year(cells[column]) || has_year_below) return false;
  }
  return true;
}

bool CsvSample::looks_like_units(std::size_t row) const {
  if (row + 2 >= rows_.size() || rows_[row].fault) return false;
  bool has_unit = false;
  bool has_gap = false;
  for (std::size_t column = 0; column < width_; ++column) {
    const Content found = content(row, column);
    const bool is_numeric = values_below(row, column) > 1;
    if (found == Content::value || (found == Content::word && !is_numeric)) return false;
    has_unit = has_unit || found == Content::word;
    has_gap = has_gap || (found == Content::nothing && !is_numeric && content(row + 1, column) == Content::word &&
                          content(row + 2, column) == Content::word);
  }
  return has_unit || has_gap;
}

std::optional<std::size_t> CsvSample::likely_header() const {
  for (std::size_t row = 0; row < std::min(rows_.size(), preamble_rows_max + 1); ++row) {
    if (!names_all_columns(row) || !looks_like_names(row)) continue;
    if (width_ > 1 && row + 1 < rows_.size() && is_prose(row, row + 1) &&
        (heads_values(row + 1) || rows_[row + 1].cells.size() < width_))
      continue;
    if (row > 0 || rows_[row].cells.size() <= width_ || !rival_of(row)) return row;
  }
  return std::nullopt;
}

std::optional<std::size_t> CsvSample::rival_of(std::size_t header) const {
  const std::size_t next = header + 1;
  if (width_ > 1 && next + 1 < rows_.size() && is_prose(header, next) && names_all_columns(next) &&
      looks_like_names(next)) {
    return next;
  }
  // Or a row of words at which values begin, or before which a block with values ends.
  for (std::size_t row = next; row + 1 < std::min(rows_.size(), preamble_rows_max); ++row) {
    const auto words = static_cast<std::size_t>(std::ranges::count(contents_[row], Content::word));
    const bool may_start = row == next || follows_blank_line(row);
    if (!may_start || words != filled(row) || !(width_ == 1 || names_all_columns(row)) || looks_like_units(row))
      continue;
    const auto has_value = [](const auto& all) { return std::ranges::count(all, Content::value) > 0; };
    const bool ends_notes = follows_blank_line(row) &&
                            std::any_of(contents_.begin(), contents_.begin() + row, has_value) &&
                            std::none_of(contents_.begin() + row, contents_.end(), has_value);
    if (heads_values(row) || ends_notes) return row;
  }
  return std::nullopt;
}

bool CsvSample::outranks(std::size_t rival, std::size_t header) const {
  return follows_blank_line(rival) && (heads_values(rival) || is_prose(header, rival));
}

bool CsvSample::is_clear_of_preamble(std::size_t header) const {
  if (header == 0) return true;
  if (!looks_like_names(header)) return false;
  if (follows_blank_line(header) || heads_values(header)) return true;
  for (std::size_t row = header; row-- > 0;) {
    const bool has_gaps = rows_[row].cells.size() == rows_[header].cells.size() && filled(row) < filled(header) &&
                          content(row, 0) != Content::nothing;
    if (!is_prose(row, header) && !has_gaps && looks_like_names(row)) return false;
    if (row > 0 && follows_blank_line(row)) break;
  }
  return true;
}

}  // namespace outboxd
