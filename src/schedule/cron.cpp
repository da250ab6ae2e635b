#include "schedule/cron.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/problem.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

using std::chrono::days;
using std::chrono::floor;
using std::chrono::local_days;
using std::chrono::minutes;

constexpr std::size_t line_bytes_max = 512;

struct Column {
  std::string_view name;
  std::int64_t least;
  std::int64_t most;
  /// For the values from `least` on.
  std::string_view words;
};

constexpr Column minute_column{"minute", 0, 59};
constexpr Column hour_column{"hour", 0, 23};
constexpr Column day_column{"day of the month", 1, 31};
constexpr Column month_column{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"};
constexpr Column weekday_column{"day of the week", 0, 7, "sun mon tue wed thu fri sat"};

constexpr auto shorthands = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"@hourly", "0 * * * *"},
    {"@daily", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"},
    {"@yearly", "0 0 1 1 *"},
});

Problem ill_written(const Column& column, std::string_view item) {
  return {code::invalid_field,
          fmt::format("has {} for the {}, which takes *, a value from {} to {}, a rising range, or a step such as */2",
                      quote(item), column.name, column.least, column.most)};
}

std::optional<std::int64_t> read_value(const Column& column, std::string_view text) {
  const auto words = split(column.words, ' ');
  const auto word = std::ranges::find(words, text);
  const auto value = word != words.end() && !text.empty() ? column.least + (word - words.begin()) : parse_integer(text);
  return value && *value >= column.least && *value <= column.most ? value : std::nullopt;
}

std::bitset<60> read_column(const Column& column, std::string_view text) {
  std::bitset<60> values;
  for (const std::string_view item : split(text, ',')) {
    const auto parts = split(item, '/');
    const auto ends = split(parts.front(), '-');
    const bool is_any = parts.front() == "*";
    const bool is_open = is_any || (parts.size() > 1 && ends.size() == 1);
    const auto step = parts.size() > 1 ? parse_integer(parts.back()) : 1;
    const auto first = is_any ? column.least : read_value(column, ends.front());
    auto last = is_open ? column.most : read_value(column, ends.back());
    if (column.name == weekday_column.name && last == 0 && first != 0) last = 7;
    if (parts.size() > 2 || ends.size() > 2 || !first || !last || *first > *last || !step || *step < 1 ||
        *step > column.most) {
      throw ill_written(column, item);
    }
    for (std::int64_t value = *first; value <= *last; value += *step) values.set(static_cast<std::size_t>(value));
  }
  return values;
}

}  // namespace

Cron::Cron(std::string_view line, Zone zone) : zone_(std::move(zone)) {
  if (line.size() > line_bytes_max) {
    throw Problem(code::invalid_field, fmt::format("must be at most {} bytes", line_bytes_max));
  }
  std::string text(trim(line));
  for (char& letter : text) letter = letter == '\t' ? ' ' : static_cast<char>(std::tolower(letter & 0xFF));
  for (const auto& [name, meaning] : shorthands) {
    if (text == name) text = meaning;
  }
  auto columns = split(text, ' ');
  std::erase(columns, "");
  if (columns.size() != 5) {
    throw Problem(code::invalid_field,
                  R"(must name a minute, hour, day of the month, month and day of the week, as in "0 22 * * *")");
  }
  minutes_ = read_column(minute_column, columns[0]);
  hours_ = read_column(hour_column, columns[1]);
  days_ = read_column(day_column, columns[2]);
  months_ = read_column(month_column, columns[3]);
  weekdays_ = read_column(weekday_column, columns[4]);
  if (weekdays_[7]) weekdays_.set(0);
  takes_either_day_ = !columns[2].starts_with('*') && !columns[4].starts_with('*');

  // Every date falls on every day of the week within these years.
  for (local_days day(std::chrono::year(2000) / 1 / 1); !has_day(day); day += days(1)) {
    if (day > local_days(std::chrono::year(2028) / 1 / 1))
      throw Problem(code::invalid_field, "names no day that exists");
  }
}

bool Cron::has_day(local_days day) const {
  const std::chrono::year_month_day date(day);
  const bool has_date = days_[static_cast<unsigned>(date.day())];
  const bool has_weekday = weekdays_[std::chrono::weekday(day).c_encoding()];
  return months_[static_cast<unsigned>(date.month())] &&
         (takes_either_day_ ? has_date || has_weekday : has_date && has_weekday);
}

bool Cron::has_time_of_day(minutes time) const {
  const auto count = static_cast<std::size_t>(time.count());
  return hours_[count / 60] && minutes_[count % 60];
}

WallTime Cron::after(WallTime time) const {
  if (hours_.count() == 24) {
    for (WallTime next = floor<minutes>(time) + 1min; next <= time + 2h; next += 1min) {
      const auto shown = floor<minutes>(zone_.civil(next));
      if (has_day(floor<days>(shown)) && has_time_of_day(shown - floor<days>(shown))) return next;
    }
  }
  const CivilTime shown = zone_.civil(time);
  for (local_days day = floor<days>(shown);; day += days(1)) {
    if (!has_day(day)) continue;
    for (minutes into = 0min; into < 24h; ++into) {
      if (!has_time_of_day(into) || day + into <= shown) continue;
      if (const WallTime next = zone_.first_at(day + into); next > time) return next;
    }
  }
}

WallTime Cron::last_between(WallTime first, WallTime time) const {
  // It looks ever further back, since years of minutes may lie between the two.
  WallTime last = first;
  for (Duration back = 1min; time - back > first; back *= 2) {
    if (const WallTime found = after(time - back); found <= time) {
      last = found;
      break;
    }
  }
  for (WallTime next = after(last); next <= time; next = after(next)) last = next;
  return last;
}

}  // namespace outboxd
