#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace outboxd {

/// An RFC 3339 time as text that sorts as the instants do: what `format_time` gives, and then any digits past the
/// millisecond. Empty for anything that is not exactly such a time.
std::optional<std::string> instant_text(std::string_view time);

/// The date, as `2026-03-14`, that lies `days` from that of an `instant_text`.
std::string date_beside(std::string_view instant, int days);

}  // namespace outboxd
