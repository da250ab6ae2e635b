#pragma once

#include <string>
#include <vector>

#include "store/transaction.hpp"

namespace outboxd {

/// All that is kept of an API token. The token itself cannot be had from it.
struct StoredToken {
  std::string name;
  /// `read`, `write` or `admin`.
  std::string scope;
  std::string digest;
  WallTime created_at;
};

/// By name.
std::vector<StoredToken> load_tokens(Database& database);

void save_token(Transaction& transaction, const StoredToken& token);
void delete_token(Transaction& transaction, std::string_view name);

}  // namespace outboxd
