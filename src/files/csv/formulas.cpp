#include "files/csv/formulas.hpp"

#include <algorithm>

namespace outboxd {
namespace {

bool needs_escape(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  if (text.starts_with('\t') || text.starts_with('\r') || text.starts_with('\n')) return true;
  // Some spreadsheets trim a cell first, drop control characters, or take the full-width signs for the plain ones.
  while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
  return std::ranges::any_of(std::initializer_list<std::string_view>{"=", "+", "-", "@", "＝", "＋", "－", "＠"},
                             [&](std::string_view sign) { return text.starts_with(sign); });
}

}  // namespace

std::string escape_formula(std::string_view text) { return std::string(needs_escape(text) ? "'" : "").append(text); }

std::string_view unescape_formula(std::string_view cell) {
  return cell.starts_with('\'') && needs_escape(cell) ? cell.substr(1) : cell;
}

}  // namespace outboxd
