#pragma once

#include <cstdint>

namespace outboxd {

// A database has pages of one of these sizes, and keeps the size that it was made with. A commit writes each page that
// it changes whole, so small ones spare the flash. Large ones are quicker in bulk, and each has a block to itself.
inline constexpr std::int64_t small_page_bytes = 1024;
inline constexpr std::int64_t large_page_bytes = 4096;

}  // namespace outboxd
