#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "files/readings.hpp"

namespace outboxd {
namespace {

constexpr std::size_t date_bytes_max = 64;

/// In English, German, French, Spanish, Italian, Portuguese and Dutch.
constexpr std::array<std::string_view, 12> month_names{"january januar jänner janvier enero gennaio janeiro januari",
                                                       "february februar février febrero febbraio fevereiro februari",
                                                       "march märz mrz mars marzo março maart mrt",
                                                       "april avril abril aprile",
                                                       "may mai mayo maggio maio mei",
                                                       "june juni juin junio giugno junho",
                                                       "july juli juillet julio luglio julho",
                                                       "august août agosto augustus",
                                                       "september septembre septiembre settembre setembro",
                                                       "october oktober octobre octubre ottobre outubro",
                                                       "november novembre noviembre novembro",
                                                       "december dezember décembre diciembre dicembre dezembro"};

/// Words in a date that say nothing more than its numbers do.
constexpr std::string_view idle_words =
    "st nd rd th of er de 年 月 日 년 월 일 mon tue wed thu fri sat sun "
    "monday tuesday wednesday thursday friday saturday sunday";

/// The month whose name starts so, if there is just one.
std::optional<std::int64_t> month_named(std::string_view word) {
  if (word.size() < 3) return std::nullopt;
  std::optional<std::int64_t> found;
  for (std::size_t month = 0; month < month_names.size(); ++month) {
    const auto names = split(month_names[month], ' ');
    if (std::ranges::none_of(names, [&](std::string_view name) { return name.starts_with(word); })) continue;
    if (found) return std::nullopt;
    found = month + 1;
  }
  return found;
}

struct Parts {
  std::vector<std::string_view> numbers;
  std::optional<std::int64_t> month;
  /// What follows the first number.
  std::string_view mark;
};

std::optional<Parts> take_apart(std::string_view text) {
  constexpr std::string_view gaps = " ,-./";
  constexpr std::string_view digits = "0123456789";
  Parts parts;
  while (!text.empty()) {
    std::size_t size = 1;
    if (digits.find(text.front()) != std::string_view::npos) {
      size = std::min(text.find_first_not_of(digits), text.size());
      if (parts.numbers.empty()) parts.mark = text.substr(size, 1);
      parts.numbers.push_back(text.substr(0, size));
    } else if (gaps.find(text.front()) == std::string_view::npos) {
      size = std::min({text.find_first_of(digits), text.find_first_of(gaps), text.size()});
      if (std::ranges::count(split(idle_words, ' '), text.substr(0, size)) == 0) {
        if (parts.month) return std::nullopt;
        parts.month = month_named(text.substr(0, size));
        if (!parts.month) return std::nullopt;
      }
    }
    text.remove_prefix(size);
  }
  return parts;
}

/// Databases and spreadsheets write a day as its midnight. Any other time would be lost, and so is not dropped.
std::string_view without_midnight(std::string_view text) {
  for (const std::string_view midnight :
       {"t00:00:00", "t00:00:00z", "t00:00:00.000z", " 00:00:00", " 00:00:00.000", " 00:00", " 0:00", " 0:00:00"}) {
    if (text.ends_with(midnight)) return text.substr(0, text.size() - midnight.size());
  }
  return text;
}

std::int64_t day_or_month(std::string_view digits) {
  return digits.size() <= 2 ? parse_integer(digits).value_or(0) : 0;
}

std::string date_of(std::string_view year, std::int64_t month, std::int64_t day) {
  if (year.size() != 4) return {};
  const std::chrono::year_month_day date(std::chrono::year(static_cast<int>(parse_integer(year).value_or(0))),
                                         std::chrono::month(static_cast<unsigned>(month)),
                                         std::chrono::day(static_cast<unsigned>(day)));
  return date.ok() ? fmt::format("{}-{:02}-{:02}", year, month, day) : "";
}

Readings certain(const std::string& date) { return {date, date}; }

}  // namespace

Readings read_date(std::string_view text) {
  if (trim(text).size() > date_bytes_max) return {};
  const std::string folded = fold_name(text);
  const auto parts = take_apart(without_midnight(folded));
  if (!parts) return {};
  auto numbers = parts->numbers;

  if (parts->month) {
    if (numbers.size() != 2) return {};
    if (numbers[0].size() == 4) std::swap(numbers[0], numbers[1]);
    return certain(date_of(numbers[1], *parts->month, day_or_month(numbers[0])));
  }
  if (const std::string_view all = numbers.size() == 1 ? numbers[0] : ""; all.size() == 8) {
    // In any other century, `01022010` is more likely a date with its year last.
    if (!all.starts_with("19") && !all.starts_with("20")) return {};
    numbers = {all.substr(0, 4), all.substr(4, 2), all.substr(6)};
  }
  if (numbers.size() != 3) return {};
  if (numbers[0].size() == 4) return certain(date_of(numbers[0], day_or_month(numbers[1]), day_or_month(numbers[2])));
  const std::int64_t one = day_or_month(numbers[0]);
  const std::int64_t other = day_or_month(numbers[1]);
  return {date_of(numbers[2], other, one), date_of(numbers[2], one, other), std::string(parts->mark)};
}

}  // namespace outboxd
