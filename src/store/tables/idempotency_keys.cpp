#include "store/tables/idempotency_keys.hpp"

#include "store/checksums/rows.hpp"

namespace outboxd {
namespace {

constexpr int removals_max = 1000;
constexpr const char* damage_sign = "A row of the table idempotency_keys fails its checksum";

std::int64_t checksum_of(const KeyedReply& reply) {
  return outboxd::checksum_of({millis(reply.at)}, {reply.key, reply.fingerprint, reply.receipts});
}

/// The rowid of the last of the oldest keys that were stored before `cutoff`. A damaged one ends them.
std::optional<std::int64_t> last_key_before(Database& database, Instant cutoff, int limit) {
  std::optional<std::int64_t> last;
  for (Rows rows = database.query("SELECT *, rowid FROM idempotency_keys ORDER BY rowid LIMIT ?", limit);
       rows.next();) {
    const bool is_sound = is_sound_key(rows);
    if (!is_sound) database.report_damage(damage_sign);
    if (!is_sound || rows.instant(2) >= cutoff) break;
    last = rows.integer(rows.columns() - 1);
  }
  return last;
}

}  // namespace

bool is_sound_key(const Rows& row) {
  // Formats up to 8 left the time out.
  return ends_with_its_checksum(row) || row.integer(4) == checksum_of({}, {row.text(0), row.text(1), row.text(3)});
}

KeyedReply KeyedReply::read(const Rows& rows, Instant now) {
  if (!is_sound_key(rows)) return {rows.string(0), rows.string(1), now};
  return {rows.string(0), rows.string(1), rows.instant(2), rows.string(3)};
}

std::optional<KeyedReply> find_reply(Transaction& transaction, std::string_view key, Instant oldest) {
  Rows rows = transaction.database().query("SELECT * FROM idempotency_keys WHERE key = ?", key);
  if (!rows.next()) return std::nullopt;
  KeyedReply reply = KeyedReply::read(rows, transaction.now());
  if (reply.receipts.empty() && !is_sound_key(rows)) transaction.database().report_damage(damage_sign);
  return reply.at >= oldest ? std::optional(std::move(reply)) : std::nullopt;
}

void keep_reply(Database& database, const KeyedReply& reply) {
  database.run("INSERT OR REPLACE INTO idempotency_keys VALUES (?, ?, ?, ?, ?)", reply.key, Blob{reply.fingerprint},
               reply.at, reply.receipts, checksum_of(reply));
}

void rewrite_reply(Database& database, std::int64_t rowid, const KeyedReply& reply) {
  database.run(
      "UPDATE idempotency_keys SET key = ?2, fingerprint = ?3, at = ?4, receipts = ?5, checksum = ?6 WHERE rowid = ?1",
      rowid, reply.key, Blob{reply.fingerprint}, reply.at, reply.receipts, checksum_of(reply));
}

bool has_keys_before(Database& database, Instant cutoff) { return last_key_before(database, cutoff, 1).has_value(); }

void expire_keys(Transaction& transaction, Instant cutoff) {
  Database& database = transaction.database();
  if (const auto last = last_key_before(database, cutoff, removals_max)) {
    database.run("DELETE FROM idempotency_keys WHERE rowid <= ?", *last);
  }
}

}  // namespace outboxd
