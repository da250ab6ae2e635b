#include "base/units.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "base/text.hpp"

namespace outboxd {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t scale;
};

constexpr std::array<Unit, 5> duration_units{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};
constexpr std::array<Unit, 5> size_units{{{"TiB", 1024 * gib}, {"GiB", gib}, {"MiB", mib}, {"KiB", kib}, {"B", 1}}};

std::optional<std::int64_t> parse_scaled(std::string_view text, std::span<const Unit> units, double most) {
  if (text.empty() || text[0] < '0' || text[0] > '9') return std::nullopt;
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;
  for (const Unit& unit : units) {
    const double scaled = number * static_cast<double>(unit.scale);
    if (unit.name == std::string_view(rest, text.end()) && scaled <= most) return std::llround(scaled);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const auto count = parse_scaled(text, duration_units, 3653 * 86'400'000.0);
  return count ? std::optional(Duration(*count)) : std::nullopt;
}

std::string format_duration(Duration duration) {
  for (const Unit& unit : duration_units) {
    if (duration.count() != 0 && duration.count() % unit.scale == 0) {
      return fmt::format("{}{}", duration.count() / unit.scale, unit.name);
    }
  }
  return "0s";
}

std::optional<std::int64_t> parse_size(std::string_view text) { return parse_scaled(text, size_units, 1e18); }

std::string format_size(std::int64_t bytes) {
  for (const Unit& unit : size_units) {
    if (bytes < unit.scale) continue;
    if (bytes % unit.scale == 0) return fmt::format("{}{}", bytes / unit.scale, unit.name);
    return fmt::format("{:.1f}{}", static_cast<double>(bytes) / static_cast<double>(unit.scale), unit.name);
  }
  return "0B";
}

std::optional<Rate> parse_rate(std::string_view text) {
  const auto parts = split(text, '/');
  if (parts.size() != 2) return std::nullopt;
  const auto count = parse_integer(parts[0]);
  auto period = parse_duration(parts[1]);
  if (!period) period = parse_duration("1" + std::string(parts[1]));
  if (!count || *count < 1 || !period || *period <= 0ms) return std::nullopt;
  return Rate{*count, *period};
}

std::string format_rate(Rate rate) {
  const std::string period = format_duration(rate.period);
  const bool one_unit = period[0] == '1' && period[1] > '9';
  return fmt::format("{}/{}", rate.count, period.substr(one_unit ? 1 : 0));
}

}  // namespace outboxd
