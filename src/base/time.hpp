#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace outboxd {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;

/// A calendar time. It may jump either way, so only the `Timeline` may say whether one has come, or how old it is.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

struct BoxEpoch {};

/// The box's own time: how long this data folder has been served. It never jumps, and stands still while the box is
/// off.
using Instant = std::chrono::time_point<BoxEpoch, Duration>;

inline constexpr Instant never = Instant::max();

template <typename Epoch>
constexpr std::int64_t millis(std::chrono::time_point<Epoch, Duration> time) {
  return time.time_since_epoch().count();
}

constexpr double seconds(Duration duration) { return static_cast<double>(duration.count()) / 1000; }

/// RFC 3339 in UTC, with milliseconds.
std::string format_time(WallTime time);
/// Like `format_time`, without the colons that some file systems refuse.
std::string format_time_for_file(WallTime time);

/// Reads RFC 3339 with any offset.
std::optional<WallTime> parse_time(std::string_view text);

}  // namespace outboxd
