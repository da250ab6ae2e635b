#include "store/tables/records.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "store/checksums/key_index.hpp"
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

const KeyIndex& key_index() {
  static const KeyIndex index("records", {"collection", "id"});
  return index;
}

/// What passes for a damaged record may be another, to whose row a damaged key in the index leads.
void demand_own_row(Database& database, const std::string& collection, const Record& stored) {
  if (is_damaged(stored)) key_index().require_sound_at(database, {collection, stored.id});
}

void note_replaced(Database& database, const std::string& collection, const Record& stored) {
  if (!is_damaged(stored)) return;
  const std::string subject = collection + '/' + stored.id;
  // A loss that has been cleared would be left with neither flag, and so pass for mended.
  database.run("DELETE FROM damage WHERE record = ? AND damaged AND NOT lost", subject);
  database.run("UPDATE damage SET damaged = 0 WHERE record = ?", subject);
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
  if (record || key_index().is_sound_at(database, {key.collection, key.id})) return record;
  throw Problem(code::data_damaged, key_index().fault(), "It is being repaired. Try again shortly.");
}

std::optional<Record> find_sound_record(Database& database, const RecordKey& key) {
  auto record = find_record_to_replace(database, key);
  if (record && is_damaged(*record)) return std::nullopt;
  // For its report, which has the mirrors reconciled that are now told of a deletion.
  if (!record) key_index().is_sound_at(database, {key.collection, key.id});
  return record;
}

void write_record_row(Database& database, const std::string& collection, const Record& record, bool replaces) {
  const auto& origin = record.origin;
  database.run(replaces ? "UPDATE records SET seq = ?3, created_at = ?4, updated_at = ?5, data = ?6, checksum = ?7, "
                          "source = ?8, owner_seq = ?9, arrived_seq = ?10 WHERE collection = ?1 AND id = ?2"
                        : "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
               collection, record.id, record.seq, record.created_at, record.updated_at, record.data.text(),
               checksum_of(collection, record), origin ? std::optional(record.source()) : std::nullopt,
               origin ? std::optional(origin->version) : std::nullopt,
               origin ? std::optional(origin->arrived) : std::nullopt);
}

void save_record(Transaction& transaction, const std::string& collection, const Record& record,
                 const std::optional<Record>& stored) {
  Database& database = transaction.database();
  if (stored) demand_own_row(database, collection, *stored);
  write_record_row(database, collection, record, stored.has_value());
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

bool has_records(Database& database, std::string_view collection) {
  return database.integer("SELECT 1 FROM records WHERE collection = ?", collection).has_value();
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
