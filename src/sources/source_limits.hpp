#pragma once

#include "model/limits.hpp"

namespace outboxd::limits {

inline constexpr std::size_t sources_max = 256;
/// Of each source.
inline constexpr std::int64_t failed_messages_max = 1000;
inline constexpr std::int64_t failed_bytes_max = 16 * mib;
/// A repeat is known for at least so long, whatever has become of its record.
inline constexpr Duration repeats_known_for = 7 * 24h;

/// A body as it is sent, which may be roomier than its record.
inline constexpr std::size_t inbox_body_bytes_max = 2 * record_bytes_max;
inline constexpr std::size_t inbox_headers_max = 32;
/// On `inbox.listen`, apart from those of the API.
inline constexpr int inbox_connections_max = 128;
inline constexpr std::size_t inbox_budget_bytes = 8 * mib;

}  // namespace outboxd::limits
