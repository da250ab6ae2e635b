#include "store/tokens.hpp"

namespace outboxd {

std::vector<StoredToken> load_tokens(Database& database) {
  std::vector<StoredToken> tokens;
  Rows rows = database.query("SELECT name, scope, digest, created_at FROM tokens ORDER BY name");
  while (rows.next()) tokens.push_back({rows.string(0), rows.string(1), rows.string(2), rows.wall_time(3)});
  return tokens;
}

void save_token(Transaction& transaction, const StoredToken& token) {
  transaction.database().run("INSERT INTO tokens VALUES (?, ?, ?, ?)", token.name, token.scope, Blob{token.digest},
                             token.created_at);
}

void delete_token(Transaction& transaction, std::string_view name) {
  transaction.database().run("DELETE FROM tokens WHERE name = ?", name);
}

}  // namespace outboxd
