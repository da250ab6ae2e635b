#include "base/time.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <ctime>

namespace outboxd {

std::string format_time(WallTime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{day};
  const std::chrono::hh_mm_ss clock{time - day};
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z"), static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

std::optional<WallTime> parse_time(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;

  Duration fraction{};
  if (*rest == '.') {
    for (int scale = 100; *++rest >= '0' && *rest <= '9'; scale /= 10) fraction += Duration((*rest - '0') * scale);
  }
  std::tm zone{};
  rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;

  const auto date = std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  if (!date.ok()) return std::nullopt;
  return WallTime(std::chrono::seconds(timegm(&parts) - zone.tm_gmtoff)) + fraction;
}

std::string format_time_for_file(WallTime time) {
  std::string text = format_time(time);
  std::ranges::replace(text, ':', '-');
  return text;
}

}  // namespace outboxd
