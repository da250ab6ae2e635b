#pragma once

#include "store/transaction.hpp"

namespace outboxd {

/// Whether any key was stored before `cutoff`.
bool has_keys_before(Database& database, Instant cutoff);
/// Forgets a bounded number of such keys.
void expire_keys(Transaction& transaction, Instant cutoff);

}  // namespace outboxd
