#pragma once

#include <cstddef>

#include "base/problem.hpp"
#include "domain/limits.hpp"

namespace outboxd {

namespace code {
inline constexpr Code import_too_large{413, "import_too_large"};
inline constexpr Code invalid_import{422, "invalid_import"};
inline constexpr Code import_interrupted{503, "import_interrupted"};
}  // namespace code

namespace limits {
inline constexpr std::size_t import_bytes_max = 4 * gib;
/// A row as it is written, which may be roomier than its record.
inline constexpr std::size_t import_row_bytes_max = 2 * record_bytes_max;
inline constexpr std::size_t import_columns_max = 16384;
/// A CSV file's header lies within this much of its start.
inline constexpr std::size_t import_header_bytes_max = 256 * kib;
/// Listed in a reply. An import that skips bad rows counts the rest, and any other stops looking.
inline constexpr std::size_t import_errors_max = 100;
inline constexpr int imports_max = 8;
}  // namespace limits

}  // namespace outboxd
