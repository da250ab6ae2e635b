#include "store/migrations/first_checksums.hpp"

#include <utility>
#include <vector>

#include "store/migrations.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t first_format_with_every_checksum = 9;
constexpr int rows_at_once = 1000;

/// `select` takes the rowid to start after and a limit, and gives the rowid last.
template <typename Checksum>
void fill(Database& database, const char* select, const char* update, const Checksum& checksum_in) {
  for (std::int64_t after = 0;;) {
    std::vector<std::pair<std::int64_t, std::optional<std::int64_t>>> checksums;
    for (Rows rows = database.query(select, after, rows_at_once); rows.next();) {
      checksums.emplace_back(rows.integer(rows.columns() - 1), checksum_in(rows));
    }
    if (checksums.empty()) return;
    for (const auto& [rowid, checksum] : checksums) database.run(update, rowid, checksum);
    after = checksums.back().first;
  }
}

template <typename Row>
std::optional<std::int64_t> first_checksum_in(const Rows& rows) {
  Row row = Row::read(rows);
  give_first_checksum(row);
  return row.checksum;
}

}  // namespace

bool may_lack_checksums(Database& database) {
  if (checked_version(database) >= first_format_with_every_checksum) return false;
  // A scrub that came to its end has summed all but the idempotency keys, of which the oldest are the ones to lack it.
  return read_counter(database, "scrub/finished_on") == 0 ||
         database.integer("SELECT checksum IS NULL FROM idempotency_keys ORDER BY rowid LIMIT 1") == 1;
}

void give_first_checksum(RecordRow& row) {
  if (!row.checksum && is_json_object(row.record.data.text())) row.checksum = checksum_of(row.collection, row.record);
}

void give_first_checksum(EntryRow& row) {
  if (row.checksum) return;
  const std::string& body = row.entry.event.body;
  if (row.repeats() ? row.entry.target && body.empty() : is_json_object(body)) row.checksum = checksum_of(row.entry);
}

void store_first_checksums(Database& database) {
  fill(database, "SELECT *, rowid FROM records WHERE rowid > ? AND checksum IS NULL ORDER BY rowid LIMIT ?",
       "UPDATE records SET checksum = ?2 WHERE rowid = ?1", first_checksum_in<RecordRow>);
  fill(database, "SELECT *, seq FROM outbox WHERE seq > ? AND checksum IS NULL ORDER BY seq LIMIT ?",
       "UPDATE outbox SET checksum = ?2 WHERE seq = ?1", first_checksum_in<EntryRow>);
  fill(database,
       "SELECT key, fingerprint, receipts, rowid FROM idempotency_keys WHERE rowid > ? AND checksum IS NULL "
       "ORDER BY rowid LIMIT ?",
       "UPDATE idempotency_keys SET checksum = ?2 WHERE rowid = ?1", [](const Rows& rows) {
         return checksum_of({}, {rows.text(0), rows.text(1), rows.text(2)});
       });
}

void store_first_counter_checksums(Database& database) {
  std::vector<CounterRow> counters;
  for (Rows rows = database.query("SELECT name, value FROM counters"); rows.next();) {
    counters.push_back(CounterRow::read(rows));
  }
  for (const CounterRow& counter : counters) write_counter(database, counter.name, counter.value);
}

}  // namespace outboxd
