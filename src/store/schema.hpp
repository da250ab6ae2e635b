#pragma once

#include <string>

#include "base/random.hpp"
#include "base/sqlite.hpp"

namespace outboxd {

/// The number of migrations compiled in.
std::int64_t schema_version();

/// The database's own version; zero if it is empty. Throws a `Problem` if it is not ours, or is from a newer outboxd.
std::int64_t checked_version(Database& database);

/// Brings the database up to date, all or nothing. True if it was empty: it then gets an identity and `search`.
bool migrate(Database& database, Random& random);

/// Zero where there is none.
std::int64_t read_counter(Database& database, std::string_view name);
void write_counter(Database& database, std::string_view name, std::int64_t value);

/// Empty where there is none.
std::string read_property(Database& database, std::string_view name);
void write_property(Database& database, std::string_view name, std::string_view value);

}  // namespace outboxd
