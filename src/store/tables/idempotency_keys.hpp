#pragma once

#include <optional>
#include <string>

#include "store/transaction.hpp"

namespace outboxd {

/// What is kept of a request that had a key.
struct KeyedReply {
  std::string key;
  std::string fingerprint;
  Instant at;
  /// JSON. Empty where damage has cost the reply, and all that is known is that the request was stored.
  std::string receipts;

  /// `rows` selects `*`, and may select more after it. A damaged row counts as just made, so that its request is not
  /// applied twice.
  static KeyedReply read(const Rows& rows, Instant now);
};

/// For a row of `idempotency_keys`.
bool is_sound_key(const Rows& row);

/// Empty if there is none from `oldest` or later.
std::optional<KeyedReply> find_reply(Transaction& transaction, std::string_view key, Instant oldest);
void keep_reply(Database& database, const KeyedReply& reply);
/// Stores the reply in place of a row, and so keeps its turn to be forgotten.
void rewrite_reply(Database& database, std::int64_t rowid, const KeyedReply& reply);

/// Whether any key was stored before `cutoff`.
bool has_keys_before(Database& database, Instant cutoff);
/// Forgets a bounded number of such keys.
void expire_keys(Transaction& transaction, Instant cutoff);

}  // namespace outboxd
