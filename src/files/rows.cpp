#include "files/rows.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace outboxd {

Seq read_seq(std::int64_t line, std::string_view text) {
  std::string_view digits = trim(text);
  // Tools that have no empty integer write such a column as decimals.
  if (digits.ends_with(".0")) digits.remove_suffix(2);
  const auto seq = trim(text).empty() ? 0 : parse_integer(digits);
  if (seq && *seq >= 0 && *seq <= number(seq_max)) return Seq{*seq};
  throw LineFault(line, fmt::format("The row's seq is {}, which is not one that an export gave", quote(text)),
                  "Keep every digit as it was exported, and leave it empty in a new row.");
}

}  // namespace outboxd
