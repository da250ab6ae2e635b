#include "store/tables/records.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/damage.hpp"
#include "store/tables/tail.hpp"

namespace outboxd {
namespace {

/// Null for the data of one that is damaged beyond mending.
Record checked(Database& database, RecordRow row) {
  if (row.is_sound()) return std::move(row.record);
  database.report_damage(fmt::format("The record {} fails its checksum", row.key().subject()));
  if (auto mended = row.mended(database)) return std::move(*mended);
  row.record.data = {};
  return std::move(row.record);
}

/// By the row itself, whatever the index says.
bool has_key(Database& database, std::int64_t rowid, std::string_view collection, std::string_view id) {
  return database
      .integer("SELECT 1 FROM records NOT INDEXED WHERE rowid = ? AND collection = ? AND id = ?", rowid, collection, id)
      .has_value();
}

/// A key that is damaged in the index leads the search astray, which then ends beside it.
bool index_is_sound_around(Database& database, const RecordKey& key) {
  for (const char* neighbour :
       {"SELECT rowid, collection, id FROM records WHERE (collection, id) < (?, ?) ORDER BY 2 DESC, 3 DESC LIMIT 1",
        "SELECT rowid, collection, id FROM records WHERE (collection, id) > (?, ?) ORDER BY 2, 3 LIMIT 1"}) {
    Rows rows = database.query(neighbour, key.collection, key.id);
    if (rows.next() && !has_key(database, rows.integer(0), rows.text(1), rows.text(2))) return false;
  }
  return true;
}

/// What passes for a damaged record may be another, to whose row a damaged key in the index leads. It fails the whole
/// commit, as broken pages do.
void demand_own_row(Database& database, const std::string& collection, const Record& stored) {
  if (!is_damaged(stored)) return;
  const auto rowid =
      database.integer("SELECT rowid FROM records WHERE collection = ? AND id = ?", collection, stored.id);
  if (!rowid || has_key(database, *rowid, collection, stored.id)) return;
  const std::string what = fmt::format("The index of the records is damaged where {}/{} is", collection, stored.id);
  database.report_damage(what);
  throw Problem(code::storage_error, what, "It is being repaired. Try again shortly.");
}

void note_replaced(Database& database, const std::string& collection, const Record& stored) {
  if (is_damaged(stored)) database.run("UPDATE damage SET damaged = 0 WHERE record = ?", collection + '/' + stored.id);
}

}  // namespace

bool is_damaged(const Record& record) { return record.data.view().is(JsonType::null); }

Problem damaged_record_problem(const RecordKey& key) {
  return {code::data_damaged, fmt::format("The record {} is damaged on the disk", key.subject()),
          "Write it again with PUT, or delete it. GET /v1/damage lists what is damaged."};
}

std::optional<Record> find_record_to_replace(Database& database, const RecordKey& key) {
  Rows rows = database.query("SELECT * FROM records WHERE collection = ? AND id = ?", key.collection, key.id);
  if (!rows.next()) return std::nullopt;
  RecordRow row = RecordRow::read(rows);
  // A damaged index may lead to another record's row.
  row.collection = key.collection;
  row.record.id = key.id;
  return checked(database, std::move(row));
}

std::optional<Record> find_record(Database& database, const RecordKey& key) {
  auto record = find_record_to_replace(database, key);
  if (record && is_damaged(*record)) throw damaged_record_problem(key);
  if (record || index_is_sound_around(database, key)) return record;
  const std::string what = fmt::format("The index of the records is damaged where {} would be", key.subject());
  database.report_damage(what);
  throw Problem(code::data_damaged, what, "It is being repaired. Try again shortly.");
}

std::optional<Record> find_sound_record(Database& database, const RecordKey& key) {
  auto record = find_record_to_replace(database, key);
  if (record && is_damaged(*record)) return std::nullopt;
  return record;
}

void save_record(Transaction& transaction, const std::string& collection, const Record& record,
                 const std::optional<Record>& stored) {
  Database& database = transaction.database();
  if (stored) demand_own_row(database, collection, *stored);
  database.run(stored ? "UPDATE records SET seq = ?3, created_at = ?4, updated_at = ?5, data = ?6, checksum = ?7 "
                        "WHERE collection = ?1 AND id = ?2"
                      : "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)",
               collection, record.id, record.seq, record.created_at, record.updated_at, record.data.text(),
               checksum_of(collection, record));
  if (stored) {
    note_replaced(database, collection, *stored);
  } else {
    transaction.count_records(collection, 1);
  }
}

void delete_record(Transaction& transaction, const std::string& collection, const Record& stored) {
  demand_own_row(transaction.database(), collection, stored);
  transaction.database().run("DELETE FROM records WHERE collection = ? AND id = ?", collection, stored.id);
  transaction.count_records(collection, -1);
  note_replaced(transaction.database(), collection, stored);
}

void scan_records(Database& database, const RecordRange& range, const std::function<bool(Record)>& visit) {
  // No id holds the byte 0x01 or 0xFF, so these bounds fall between ids.
  std::string from = range.prefix;
  std::string below = range.prefix + '\xFF';
  if (range.after && range.descending) below = std::min(below, *range.after);
  if (range.after && !range.descending) from = std::max(from, *range.after + '\x01');

  Rows rows = database.query(range.descending
                                 ? "SELECT * FROM records WHERE collection = ? AND id >= ? AND id < ? ORDER BY id DESC"
                                 : "SELECT * FROM records WHERE collection = ? AND id >= ? AND id < ? ORDER BY id",
                             range.collection, from, below);
  while (rows.next()) {
    Record record = checked(database, RecordRow::read(rows));
    if (!is_damaged(record) && !visit(std::move(record))) return;
  }
}

std::vector<Collection> list_collections(Database& database) {
  std::vector<Collection> collections;
  constexpr std::string_view prefix = "records/";
  std::optional<Tail> tail;
  for (Rows rows = database.query("SELECT * FROM counters WHERE name GLOB 'records/*' ORDER BY name"); rows.next();) {
    const CounterRow row = CounterRow::read(rows);
    // Only now, so that it comes from the same snapshot.
    if (!tail) tail = Tail::read(database);
    const std::int64_t stored = row.is_sound() ? row.value : read_stored_counter(database, row.name);
    collections.push_back({row.name.substr(prefix.size()), tail->applied_to(row.name, stored)});
  }
  return collections;
}

}  // namespace outboxd
