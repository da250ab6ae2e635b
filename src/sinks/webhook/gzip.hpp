#pragma once

#include <string>
#include <string_view>

namespace outboxd {

/// The same bytes always give the same result.
std::string gzip(std::string_view bytes);

}  // namespace outboxd
