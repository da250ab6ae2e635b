// The collections that this box follows from another. Only their source writes them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/transaction.hpp"

namespace outboxd {

/// Each with its source.
std::map<std::string, std::string> followed_collections(Database& database);

/// Makes these all that the source follows. Throws `source_conflict` for one that another box writes already.
void set_followed(Transaction& transaction, const std::string& source, const std::vector<std::string>& collections);

/// Those that were written here, and are no copies.
std::int64_t count_own_records(Database& database, const std::string& collection);

/// The marks of the boxes through which a followed collection comes. Empty for any other.
std::vector<std::string> upstream_of(Database& database, const std::string& collection);
void set_upstream(Transaction& transaction, const std::string& collection, const std::vector<std::string>& boxes);

}  // namespace outboxd
