#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace outboxd {

inline constexpr std::int64_t kib = 1024;
inline constexpr std::int64_t mib = 1024 * kib;
inline constexpr std::int64_t gib = 1024 * mib;

/// So many in any span of `period`.
struct Rate {
  std::int64_t count;
  Duration period;
};

/// `250ms`, `30s`, `5m`, `1h`, `7d`; at most ten years.
std::optional<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);

/// `512B`, `64KiB`, `64MiB`, `4GiB`.
std::optional<std::int64_t> parse_size(std::string_view text);
/// Exact where the size is a whole number of some unit, else rounded to a tenth.
std::string format_size(std::int64_t bytes);

/// `100/s`, `30/h`, `5/10m`.
std::optional<Rate> parse_rate(std::string_view text);
std::string format_rate(Rate rate);

}  // namespace outboxd
