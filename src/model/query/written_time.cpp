#include "model/query/written_time.hpp"

#include <algorithm>

#include "json/content.hpp"

namespace outboxd {
namespace {

constexpr std::string_view date_form = "0000-00-00";

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

/// In `form`, a zero stands for any digit.
bool starts_as(std::string_view text, std::string_view form) {
  return std::ranges::equal(text.substr(0, form.size()), form,
                            [](char given, char wanted) { return wanted == '0' ? is_digit(given) : given == wanted; });
}

int two_digits(std::string_view text, std::size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); }

/// Takes `09:26` from the front of `rest`.
std::optional<Duration> take_hours_and_minutes(std::string_view& rest) {
  if (!starts_as(rest, "00:00") || two_digits(rest, 0) > 23 || two_digits(rest, 3) > 59) return std::nullopt;
  const Duration taken = two_digits(rest, 0) * 1h + two_digits(rest, 3) * 1min;
  rest.remove_prefix(5);
  return taken;
}

/// Takes `:53` or `:53.25` from the front of `rest`, if it is there.
void take_seconds(std::string_view& rest, ExactTime& moment) {
  constexpr int leap_second = 60;
  if (!starts_as(rest, ":00") || two_digits(rest, 1) > leap_second) return;
  moment.time += two_digits(rest, 1) * 1s;
  rest.remove_prefix(3);
  if (!starts_as(rest, ".0")) return;
  rest.remove_prefix(1);
  for (int scale = 100; !rest.empty() && is_digit(rest.front()); scale /= 10, rest.remove_prefix(1)) {
    if (scale == 0) moment.finer += rest.front();
    moment.time += Duration((rest.front() - '0') * scale);
  }
  moment.finer.erase(moment.finer.find_last_not_of('0') + 1);
}

std::optional<Duration> read_offset(std::string_view text) {
  if (text == "Z" || text == "z") return 0ms;
  const char sign = text.front();
  text.remove_prefix(1);
  const auto offset = take_hours_and_minutes(text);
  if (!offset || !text.empty() || (sign != '+' && sign != '-')) return std::nullopt;
  return sign == '-' ? -*offset : *offset;
}

/// An offset can lead out of the years with four digits, whose text would sort wrongly.
std::string format_within_years(WallTime time) {
  using std::chrono::sys_days, std::chrono::year;
  return format_time(std::clamp<WallTime>(time, sys_days(year(0) / 1 / 1), sys_days(year(10'000) / 1 / 1) - 1ms));
}

}  // namespace

int TimeRange::compare(const TimeRange& other) const {
  if (last < other.first) return -1;
  return other.last < first ? 1 : 0;
}

std::optional<WrittenTime> WrittenTime::read(std::string_view text) {
  if (!starts_as(text, date_form)) return std::nullopt;
  const auto date =
      std::chrono::year(two_digits(text, 0) * 100 + two_digits(text, 2)) / two_digits(text, 5) / two_digits(text, 8);
  if (!date.ok()) return std::nullopt;
  WrittenTime written{Form::date, {std::chrono::sys_days(date)}};
  text.remove_prefix(date_form.size());
  if (text.empty()) return written;

  if (text.front() != 'T' && text.front() != 't' && text.front() != ' ') return std::nullopt;
  text.remove_prefix(1);
  const auto clock = take_hours_and_minutes(text);
  if (!clock) return std::nullopt;
  written.moment.time += *clock;
  take_seconds(text, written.moment);
  written.form = Form::local;
  if (text.empty()) return written;

  const auto offset = read_offset(text);
  if (!offset) return std::nullopt;
  written.moment.time -= *offset;
  written.form = Form::instant;
  return written;
}

std::optional<WrittenTime> WrittenTime::read(JsonView value) {
  std::string scratch;
  return value.is(JsonType::string) ? read(content_of(value, scratch)) : std::nullopt;
}

std::string WrittenTime::sorting_text() const {
  std::string text = format_within_years(moment.time);
  if (form == Form::date) text.resize(date_form.size());
  if (form == Form::local) text.pop_back();
  return text.append(moment.finer);
}

WallTime WrittenTime::start_in(const Zone& zone) const {
  return form == Form::instant ? moment.time : zone.first_at(CivilTime(moment.time.time_since_epoch()));
}

TimeRange WrittenTime::range_in(const Zone& zone) const {
  const ExactTime first{start_in(zone), moment.finer};
  if (form != Form::date) return {first, first};
  const WallTime next_day = zone.first_at(CivilTime(moment.time.time_since_epoch() + 24h));
  // The colon follows every digit.
  return {first, {next_day - 1ms, ":"}};
}

bool is_rfc3339(std::string_view text) {
  constexpr std::size_t seconds_at = std::string_view("0000-00-00T00:00").size();
  const auto written = WrittenTime::read(text);
  return written && written->form == WrittenTime::Form::instant && text[seconds_at] == ':';
}

}  // namespace outboxd
