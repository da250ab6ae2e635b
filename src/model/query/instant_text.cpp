#include "model/query/instant_text.hpp"

#include <algorithm>

#include "base/time.hpp"

namespace outboxd {
namespace {

constexpr std::string_view date_form = "0000-00-00";
constexpr std::string_view clock_form = "00:00:00";
constexpr std::size_t millisecond_text_bytes = std::string_view("0000-00-00T00:00:00.000Z").size();

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool has_form(std::string_view text, std::string_view form) {
  return std::ranges::equal(text, form,
                            [](char given, char wanted) { return wanted == '0' ? is_digit(given) : given == wanted; });
}

bool is_offset(std::string_view zone) {
  return (has_form(zone, "+00:00") || has_form(zone, "-00:00")) && zone.substr(1, 2) < "24" && zone.substr(4) < "60";
}

/// An offset can lead out of the years with four digits, whose text would sort wrongly.
std::string format_within_years(WallTime time) {
  using std::chrono::sys_days, std::chrono::year;
  return format_time(std::clamp<WallTime>(time, sys_days(year(0) / 1 / 1), sys_days(year(10'000) / 1 / 1) - 1ms));
}

}  // namespace

std::optional<std::string> instant_text(std::string_view time) {
  constexpr std::size_t clock_at = date_form.size() + 1;
  constexpr std::size_t fraction_at = clock_at + clock_form.size();
  if (time.size() <= fraction_at || !has_form(time.substr(0, date_form.size()), date_form) ||
      std::string_view("Tt ").find(time[date_form.size()]) == std::string_view::npos ||
      !has_form(time.substr(clock_at, clock_form.size()), clock_form)) {
    return std::nullopt;
  }
  std::string_view zone = time.substr(fraction_at);
  std::string_view fraction;
  if (zone.starts_with('.')) {
    fraction = zone.substr(1, zone.find_first_not_of("0123456789", 1) - 1);
    if (fraction.empty()) return std::nullopt;
    zone.remove_prefix(1 + fraction.size());
  }
  if (zone == "Z" || zone == "z") zone = "+00:00";
  if (!is_offset(zone)) return std::nullopt;

  std::string plain(time.substr(0, fraction_at));
  plain[date_form.size()] = 'T';
  const auto instant = parse_time(plain.append(".").append(fraction.substr(0, 3)).append(zone));
  if (!instant) return std::nullopt;
  fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
  return format_within_years(*instant).append(fraction.substr(std::min<std::size_t>(3, fraction.size())));
}

std::string date_beside(std::string_view instant, int days) {
  const WallTime time = parse_time(instant.substr(0, millisecond_text_bytes)).value();
  return format_within_years(time + std::chrono::days(days)).substr(0, date_form.size());
}

}  // namespace outboxd
