#include "store/tables/idempotency_keys.hpp"

namespace outboxd {

bool has_keys_before(Database& database, Instant cutoff) {
  return database.integer("SELECT at < ? FROM idempotency_keys ORDER BY rowid LIMIT 1", cutoff) == 1;
}

void expire_keys(Transaction& transaction, Instant cutoff) {
  transaction.database().run(
      "DELETE FROM idempotency_keys WHERE at < ? AND rowid IN (SELECT rowid FROM idempotency_keys ORDER BY rowid LIMIT "
      "1000)",
      cutoff);
}

}  // namespace outboxd
