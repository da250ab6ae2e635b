#include "collections/expiry/lifetimes.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/units.hpp"
#include "collections/index_entries.hpp"
#include "model/every_mirror.hpp"
#include "store/checksums/checked_tables.hpp"
#include "store/checksums/key_index.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/records.hpp"
#include "store/tables/sources.hpp"

namespace outboxd {
namespace {

/// Rows of `records`, of any collection: so many are worth a commit, and so many may wait for it.
constexpr std::int64_t filed_rows_least = 256;
constexpr std::int64_t unfiled_rows_max = 4096;
/// Records that go sooner than this come too few at a time to gain by waiting.
constexpr Duration filed_later_from = 1min;
constexpr std::size_t filed_records_max = 500;
constexpr std::size_t filed_bytes_max = mib;
constexpr std::size_t expired_bytes_max = 4 * mib;
constexpr int removals_max = 1000;

StoredExpiry read_expiry(const Rows& rows) {
  return {rows.integer(0), rows.is_null(1) ? std::nullopt : std::optional(rows.string(1)), Duration(rows.integer(2)),
          rows.integer(3)};
}

std::int64_t last_row(Database& database) { return database.integer("SELECT max(rowid) FROM records").value_or(0); }

/// The rowid, id and `updated_at` of the records up to `through` that wait to be filed.
Rows unfiled(Database& database, const StoredExpiry& expiry, std::int64_t through) {
  return database.query(R"(
    SELECT rowid, id, updated_at FROM records NOT INDEXED WHERE rowid > ?1 AND rowid <= ?2 AND collection = ?3
    AND owner_seq IS NULL AND NOT EXISTS (SELECT 1 FROM lifetimes WHERE expiry = ?4 AND record_id = id) ORDER BY rowid)",
                        expiry.filed_through, through, expiry.collection, expiry.id);
}

std::optional<StoredExpiry> expiry_of(Database& database, const CollectionRules& rules) {
  return rules.settings.expire_after ? find_expiry(database, rules.name) : std::nullopt;
}

void begin_at(Database& database, const StoredExpiry& expiry, std::string_view id, Instant written) {
  const Instant began = written + expiry.shift;
  database.run("INSERT INTO lifetimes VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET began = ?3, checksum = ?4",
               expiry.id, id, began, checksum_of_lifetime(expiry, id, began));
}

/// A calendar that stood still while the box was off gives one stamp in two runs. The record's entry tells which.
Instant written_at(Database& database, const BoxClock::Reading& time, const Record& record) {
  const Instant by_stamp = time.instant_of(record.updated_at);
  const std::vector<Period>& periods = time.timeline->periods();
  if (by_stamp >= periods.back().began + Timeline::noise) return by_stamp;
  const auto row = EntryRow::find(database, record.seq);
  if (!row || !row->is_sound()) return by_stamp;
  // The time of an entry that was mended may be a guess.
  const Instant at = row->entry.at;
  const auto later = std::ranges::upper_bound(periods, at, {}, &Period::began);
  if (later == periods.begin()) return by_stamp;
  const WallTime stamp(at.time_since_epoch() + std::prev(later)->stamped);
  return std::chrono::abs(stamp - record.updated_at) < Timeline::noise ? at : by_stamp;
}

/// Returns the size of what it removed.
std::size_t expire_record(Transaction& transaction, const CollectionRules& rules, const StoredExpiry& expiry,
                          const RecordKey& key) {
  const auto stored = find_record_to_replace(transaction.database(), key);
  // For its report: if a damaged index hides the record, the repair gives it another lifetime.
  if (!stored) find_sound_record(transaction.database(), key);
  // A copy lives as long as its owner's record.
  if (!stored || stored->origin) {
    forget_lifetime(transaction.database(), expiry, key.id);
    return 0;
  }
  const bool tells = rules.settings.expire_events;
  const JsonView last = tells && !is_damaged(*stored) ? stored->data.view() : JsonView::trusted("{}");
  transaction.append(Fact::of_record(key, "deleted", last), {}, tells ? std::nullopt : std::optional(every_mirror));
  remove_record(transaction, rules, key, *stored);
  // Only this version's time is up. A message that came after it is still news.
  outdate_failed_messages(transaction.database(), key, stored->seq);
  return stored->data.text().size();
}

}  // namespace

std::vector<StoredExpiry> load_expiries(Database& database) {
  std::vector<StoredExpiry> expiries;
  for (Rows rows = database.query("SELECT * FROM expiries"); rows.next();) expiries.push_back(read_expiry(rows));
  return expiries;
}

std::optional<StoredExpiry> find_expiry(Database& database, std::string_view collection) {
  Rows rows = database.query("SELECT * FROM expiries WHERE collection = ?", collection);
  if (rows.next()) return read_expiry(rows);
  static const KeyIndex index("expiries", {"collection"});
  index.require_sound_at(database, {collection});
  return std::nullopt;
}

void set_expiring(Transaction& transaction, const std::string& collection, bool expires) {
  Database& database = transaction.database();
  if (!expires) {
    database.run("UPDATE expiries SET collection = NULL WHERE collection = ?", collection);
  } else if (!find_expiry(database, collection)) {
    database.run("INSERT INTO expiries VALUES (NULL, ?, 0, 0)", collection);
  }
}

void begin_lifetime(Transaction& transaction, const CollectionRules& rules, const StoredExpiry& expiry,
                    std::string_view id, std::optional<std::int64_t> new_row) {
  // SQLite gives a rowid again once the last rows are gone.
  const bool can_wait = new_row > expiry.filed_through && new_row <= expiry.filed_through + unfiled_rows_max &&
                        rules.settings.expire_after >= filed_later_from;
  if (can_wait) {
    // Damage may have left that of an earlier record.
    forget_lifetime(transaction.database(), expiry, id);
  } else {
    begin_at(transaction.database(), expiry, id, transaction.now());
  }
}

void remove_record(Transaction& transaction, const CollectionRules& rules, const RecordKey& key, const Record& stored) {
  delete_record(transaction, key.collection, stored);
  const RecordView before = RecordView::of(stored);
  update_entries(transaction, rules, &before, nullptr);
  if (const auto expiry = expiry_of(transaction.database(), rules))
    forget_lifetime(transaction.database(), *expiry, key.id);
}

bool is_filing_due(Database& database, const StoredExpiry& expiry, const BoxClock::Reading& time, Instant oldest) {
  const std::int64_t last = last_row(database);
  if (std::abs(last - expiry.filed_through) >= filed_rows_least) return true;
  for (Rows rows = unfiled(database, expiry, last); rows.next();) {
    if (time.instant_of(rows.wall_time(2)) < oldest) return true;
  }
  return false;
}

bool file_lifetimes(Transaction& transaction, const StoredExpiry& expiry) {
  Database& database = transaction.database();
  std::int64_t through = database
                             .integer("SELECT rowid FROM records WHERE rowid > ? ORDER BY rowid LIMIT 1 OFFSET ?",
                                      expiry.filed_through, unfiled_rows_max)
                             .value_or(last_row(database));
  std::vector<std::pair<std::string, Instant>> writes;
  std::size_t bytes = 0;
  for (Rows rows = unfiled(database, expiry, through); rows.next();) {
    // Only its checksum vouches for its time.
    const auto record = find_sound_record(database, {expiry.collection.value(), rows.string(1)});
    if (!record) continue;
    bytes += record->data.text().size();
    writes.emplace_back(record->id, written_at(database, transaction.time(), *record));
    if (writes.size() < filed_records_max && bytes < filed_bytes_max) continue;
    through = rows.integer(0);
    break;
  }
  for (const auto& [id, written] : writes) begin_at(database, expiry, id, written);
  database.run("UPDATE expiries SET filed_through = ? WHERE id = ?", through, expiry.id);
  return through < last_row(database);
}

std::optional<Instant> find_lifetime(Database& database, const StoredExpiry& expiry, std::string_view id) {
  const auto began = database.integer("SELECT began FROM lifetimes WHERE expiry = ? AND record_id = ?", expiry.id, id);
  return began ? std::optional(Instant(Duration(*began)) - expiry.shift) : std::nullopt;
}

std::int64_t checksum_of_lifetime(const StoredExpiry& expiry, std::string_view id, Instant began) {
  return checksum_of({expiry.id, millis(began)}, {id});
}

void begin_lifetime_afresh(Database& database, const StoredExpiry& expiry, std::string_view id) {
  begin_at(database, expiry, id, Instant(Duration(read_counter(database, "box_time"))));
}

void forget_lifetime(Database& database, const StoredExpiry& expiry, std::string_view id) {
  database.run("DELETE FROM lifetimes WHERE expiry = ? AND record_id = ?", expiry.id, id);
}

void clear_lifetimes(Transaction& transaction, const StoredExpiry& ended) {
  Database& database = transaction.database();
  const auto removed = database.run(
      "DELETE FROM lifetimes WHERE expiry = ?1 AND record_id IN (SELECT record_id FROM lifetimes WHERE expiry = ?1 "
      "LIMIT ?2)",
      ended.id, removals_max);
  if (removed < removals_max) database.run("DELETE FROM expiries WHERE id = ?", ended.id);
}

bool has_expired_records(Database& database, const CollectionRules& rules, const BoxClock::Reading& time) {
  const auto expiry = expiry_of(database, rules);
  return expiry && database.integer("SELECT 1 FROM lifetimes WHERE expiry = ? AND began < ?", expiry->id,
                                    time.cutoff(*rules.settings.expire_after) + expiry->shift);
}

void expire_records(Transaction& transaction, const CollectionRules& rules, const StoredExpiry& expiry,
                    std::int64_t count, Duration overdue) {
  Database& database = transaction.database();
  std::vector<std::pair<std::string, bool>> due;
  for (Rows rows = database.query(
           "SELECT record_id, began, checksum FROM lifetimes WHERE expiry = ? AND began < ? ORDER BY began LIMIT ?",
           expiry.id, transaction.time().cutoff(rules.settings.expire_after.value() + overdue) + expiry.shift, count);
       rows.next();) {
    due.emplace_back(rows.string(0), rows.integer(2) == checksum_of_lifetime(expiry, rows.text(0), rows.instant(1)));
  }
  if (due.empty()) return;
  require_whole(database, "expiries");
  require_whole(database, "collections");
  std::size_t bytes = 0;
  for (const auto& [id, is_sound] : due) {
    if (bytes >= expired_bytes_max) return;
    if (is_sound) {
      bytes += expire_record(transaction, rules, expiry, {rules.name, id});
    } else {
      // A flipped bit must not cost a record. It may be in the id, and then some record has no lifetime.
      begin_at(database, expiry, id, transaction.now());
      database.report_damage("A lifetime in " + rules.name + " fails its checksum");
    }
  }
}

}  // namespace outboxd
