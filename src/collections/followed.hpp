// The collections that this box follows from another. Only their source writes them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/transaction.hpp"

namespace outboxd {

/// Each with its source.
std::map<std::string, std::string> followed_collections(Database& database);

/// What one source is to follow.
struct Following {
  std::vector<std::string> collections;
  /// How many records that exist only here may give way to the copies.
  std::int64_t at_most = 0;
};

/// Whether these sources, by name, may all follow that in place of what they do now. Throws `source_conflict` for a
/// collection that another box would write too, and `too_many_records`.
void check_following(Database& database, const std::map<std::string, Following>& wanted);

/// Makes these all that the source follows.
void set_followed(Transaction& transaction, const std::string& source, const std::vector<std::string>& collections);

/// The marks of the boxes through which a followed collection comes. Empty for any other.
std::vector<std::string> upstream_of(Database& database, const std::string& collection);
void set_upstream(Transaction& transaction, const std::string& collection, const std::vector<std::string>& boxes);

}  // namespace outboxd
