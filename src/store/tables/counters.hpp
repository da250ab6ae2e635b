// The database's named numbers and texts.
#pragma once

#include "sqlite/database.hpp"

namespace outboxd {

/// About 140 years. A later box time can only come from damage.
inline constexpr std::int64_t box_time_max = std::int64_t{1} << 42;

/// Zero where there is none.
std::int64_t read_counter(Database& database, std::string_view name);
void write_counter(Database& database, std::string_view name, std::int64_t value);

/// Empty where there is none.
std::string read_property(Database& database, std::string_view name);
void write_property(Database& database, std::string_view name, std::string_view value);

}  // namespace outboxd
