#include "base/zone.hpp"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;
using std::chrono::floor;

constexpr std::size_t name_bytes_max = 64;
constexpr absl::CivilSecond civil_epoch(1970, 1, 1, 0, 0, 0);

absl::Time to_absl(WallTime time) { return absl::FromUnixMillis(millis(time)); }
WallTime from_absl(absl::Time time) { return WallTime(Duration(absl::ToUnixMillis(time))); }

fs::path zone_folder() {
  const char* given = std::getenv("TZDIR");
  return fs::absolute(given != nullptr && *given != '\0' ? given : "/usr/share/zoneinfo");
}

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

/// The library would open any path, and remembers every name that it is asked for.
bool looks_like_a_zone(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("/_+-").find(static_cast<char>(letter)) != std::string::npos;
  };
  return !name.empty() && name.size() <= name_bytes_max && name.front() >= 'A' && name.front() <= 'Z' &&
         name.find("//") == std::string::npos && std::ranges::all_of(name, is_allowed);
}

/// The first day of the unit that holds `day`, and of the next.
std::pair<std::chrono::local_days, std::chrono::local_days> days_around(std::chrono::local_days day, TimeUnit unit) {
  using std::chrono::local_days;
  const std::chrono::year_month_day date(day);
  if (unit == TimeUnit::year) return {local_days(date.year() / 1 / 1), local_days(++date.year() / 1 / 1)};
  if (unit == TimeUnit::month) {
    const auto month = date.year() / date.month();
    return {local_days(month / 1), local_days((month + std::chrono::months(1)) / 1)};
  }
  if (unit == TimeUnit::day) return {day, day + std::chrono::days(1)};
  const local_days monday = day - (std::chrono::weekday(day) - std::chrono::Monday);
  return {monday, monday + std::chrono::weeks(1)};
}

Zone& the_box_zone() {
  static Zone zone;
  return zone;
}

}  // namespace

struct Zone::Rules {
  std::string name;
  absl::TimeZone zone;

  Duration offset(WallTime time) const { return std::chrono::seconds(zone.At(to_absl(time)).offset); }

  /// For an offset that differs at `otherwise`.
  WallTime change_after(WallTime time, WallTime otherwise) const {
    absl::TimeZone::CivilTransition change;
    return zone.NextTransition(to_absl(time), &change) ? from_absl(zone.At(change.to).trans) : otherwise;
  }

  /// A change of offset cuts it short.
  TimeSpan short_span_around(WallTime time, Duration length) const {
    const Duration now = offset(time);
    const WallTime start = time - ((time.time_since_epoch() + now) % length + length) % length;
    const WallTime end = start + length;
    return {offset(start) == now ? start : change_after(start, start),
            offset(end - 1ms) == now ? end : change_after(time, end)};
  }
};

std::optional<TimeUnit> time_unit_named(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>({"minute", "hour", "day", "week", "month", "year"});
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<TimeUnit>(found - names.begin());
}

Zone::Zone() {
  static const auto utc = std::make_shared<const Rules>(Rules{"UTC", absl::UTCTimeZone()});
  rules_ = utc;
}

std::optional<Zone> Zone::load(std::string name, const std::string& path) {
  absl::TimeZone zone;
  if (!is_file(path) || !absl::LoadTimeZone(path, &zone)) return std::nullopt;
  return Zone(std::make_shared<const Rules>(Rules{std::move(name), zone}));
}

std::optional<Zone> Zone::named(std::string_view name) {
  if (name == "UTC" || name == "Etc/UTC") return Zone();
  if (!looks_like_a_zone(name)) return std::nullopt;
  return load(std::string(name), zone_folder() / name);
}

std::optional<Zone> Zone::of_system() {
  const char* variable = std::getenv("TZ");
  std::string_view given = variable == nullptr ? "/etc/localtime" : variable;
  if (given.starts_with(':')) given.remove_prefix(1);
  if (given.empty() || given == "UTC0") return Zone();
  if (!given.starts_with('/')) return named(given);

  std::error_code error;
  if (variable == nullptr && !fs::exists(fs::symlink_status(given, error))) return Zone();
  const std::string target = fs::read_symlink(given, error);
  constexpr std::string_view folder = "zoneinfo/";
  if (const auto at = target.rfind(folder); at != std::string::npos) {
    if (auto zone = named(target.substr(at + folder.size()))) return zone;
  }
  return load(std::string(given), std::string(given));
}

const std::string& Zone::name() const { return rules_->name; }

CivilTime Zone::civil(WallTime time) const { return CivilTime(time.time_since_epoch() + rules_->offset(time)); }

WallTime Zone::first_at(CivilTime civil) const {
  const auto whole = floor<std::chrono::seconds>(civil);
  const auto found = rules_->zone.At(civil_epoch + whole.time_since_epoch().count());
  if (found.kind == absl::TimeZone::TimeInfo::SKIPPED) return from_absl(found.trans);
  return from_absl(found.pre) + (civil - whole);
}

TimeSpan Zone::span_around(WallTime time, TimeUnit unit) const {
  if (unit <= TimeUnit::hour) return rules_->short_span_around(time, unit == TimeUnit::hour ? 60min : 1min);
  // Where clocks go back over midnight, the next day has begun though they show the last one again.
  for (auto day = floor<std::chrono::days>(civil(time));;) {
    const auto [first, next] = days_around(day, unit);
    const TimeSpan span{first_at(first), first_at(next)};
    if (time < span.end) return span;
    day = next;
  }
}

std::string Zone::format(WallTime time) const {
  // RFC 3339 has no room for the seconds of an old offset.
  const auto offset = std::chrono::duration_cast<std::chrono::minutes>(rules_->offset(time));
  std::string text = format_time(time + offset);
  text.resize(text.size() - (text.ends_with(".000Z") ? 5 : 1));
  if (offset == 0min) return text + 'Z';
  const auto minutes = std::chrono::abs(offset).count();
  return fmt::format("{}{}{:02}:{:02}", text, offset < 0min ? '-' : '+', minutes / 60, minutes % 60);
}

std::string why_no_zone(std::string_view name) {
  if (looks_like_a_zone(name) && !is_file(zone_folder() / "Europe/Berlin")) {
    return fmt::format("is {}, but there are no zone files in {}; install the package tzdata", quote(name),
                       zone_folder().string());
  }
  return fmt::format("is {}, which is not a time zone such as Europe/Berlin or UTC", quote(name));
}

const Zone& box_zone() { return the_box_zone(); }

void set_box_zone(Zone zone) { the_box_zone() = std::move(zone); }

}  // namespace outboxd
