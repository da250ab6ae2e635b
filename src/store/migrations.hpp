// The formats of the database. What older ones were like is known only here and in the folder `migrations` beside this.
#pragma once

#include <map>
#include <string>

#include "base/key_ring.hpp"
#include "base/random.hpp"
#include "sqlite/database.hpp"
#include "sqlite/page_sizes.hpp"

namespace outboxd {

/// The number of migrations compiled in.
std::int64_t latest_format();

/// The database's own version; zero if it is empty. Throws a `Problem` if it is not ours, or is from a newer outboxd.
std::int64_t checked_version(Database& database);

[[noreturn]] void refuse_newer(std::int64_t version);

/// Sets what must be chosen while a database is still empty.
void lay_out_pages(Database& database, std::int64_t page_bytes);

/// Gives an empty database the tables of a format, and nothing in them that a box would add.
void make_tables(Database& database, std::int64_t version, std::int64_t page_bytes = small_page_bytes);

/// Brings the database up to date, all or nothing. True if it was empty: it then gets an identity and `search`.
/// Destinations may be sealed, so with null for `keys` they are left for a later call, and must not be used until then.
/// A table that failed its sum before still does.
bool migrate(Database& database, Random& random, const KeyRing* keys = nullptr);
/// The same for one that may have lost rows: a table without a sum is not given one, which would vouch for it.
void migrate_salvaged(Database& database);

/// Rows of `sqlite_schema`, by name: the type, the name, the table's name and the SQL.
using Definitions = std::map<std::string, SqlRow>;
/// Of what `make_tables` makes. They are kept, since running the migrations takes longer than the rest of a small
/// database's survey. Callable from any thread.
const Definitions& definitions_of(std::int64_t format);

}  // namespace outboxd
