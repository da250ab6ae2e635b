#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace outboxd {

/// The same bytes always give the same result.
std::string gzip(std::string_view bytes);

/// Empty if `packed` is no whole gzip stream, or holds more than `bytes_max`.
std::optional<std::string> gunzip(std::string_view packed, std::size_t bytes_max);

}  // namespace outboxd
