#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/folder.hpp"
#include "store/transaction.hpp"

namespace outboxd {

/// All that is kept of an API token. The token itself cannot be had from it.
struct StoredToken {
  std::string name;
  /// `read`, `write` or `admin`. A narrow token's is `write`.
  std::string scope;
  std::string digest;
  WallTime created_at;
  /// A narrow token's rules. Empty for any other.
  std::vector<std::string> allow;
  std::optional<WallTime> expires_at;
  /// It is declared in the configuration file, and not stored.
  bool from_file = false;
};

/// By name.
std::vector<StoredToken> load_tokens(Database& database);
void save_token(Transaction& transaction, const StoredToken& token);

// A revocation is kept twice: in the database, to go with its backups, and in a file that a restore leaves in place.

/// The digests in either.
std::set<std::string> load_revocations(Database& database, const DataFolder& folder);
/// Deletes the token too, if it is stored.
void save_revocation(Transaction& transaction, const std::string& digest);
void file_revocation(const DataFolder& folder, const std::string& digest);
/// Files those that came with a backup, so that a later restore of an older one keeps them too.
void file_stored_revocations(Database& database, const DataFolder& folder);

}  // namespace outboxd
