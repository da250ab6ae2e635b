#include "collections/queries/table_scan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

/// Fewer are quick either way.
constexpr std::int64_t records_min = 1000;
constexpr std::int64_t rows_for_each_record_max = 4;
constexpr std::size_t others_max = 32;
constexpr int rowid_column = 10;

/// By the index of ids, for a row whose own key cannot be trusted. Empty if it is another collection's.
std::optional<std::string> id_of_row(Database& database, const std::string& collection, const RecordKey& claimed,
                                     std::int64_t rowid) {
  if (database.integer("SELECT rowid FROM records WHERE collection = ? AND id = ?", claimed.collection, claimed.id) ==
      rowid) {
    return claimed.collection == collection ? std::optional(claimed.id) : std::nullopt;
  }
  Rows rows = database.query("SELECT id FROM records WHERE collection = ? AND +rowid = ?", collection, rowid);
  return rows.next() ? std::optional(rows.string(0)) : std::nullopt;
}

}  // namespace

bool TableScan::pays_for(Database& database, const std::string& collection) {
  const std::int64_t own = read_counter(database, "records/" + collection);
  if (own < records_min) return false;
  std::int64_t all = 0;
  for (const Collection& each : list_collections(database)) all += each.records;
  return all <= own * rows_for_each_record_max;
}

void TableScan::go_on(Database& database, const std::function<bool(Record*)>& meet) {
  for (Rows rows = database.query("SELECT *, rowid FROM records WHERE rowid > ? ORDER BY rowid", rowid_);
       rows.next();) {
    rowid_ = rows.integer(rowid_column);
    auto record = is_known_other(rows) ? std::nullopt : own_record_in(database, RecordRow::read(rows));
    if (!meet(record ? &*record : nullptr)) return;
  }
}

bool TableScan::is_known_other(const Rows& row) const {
  return !others_.empty() && std::ranges::count(others_, row.text(0)) > 0;
}

std::optional<Record> TableScan::own_record_in(Database& database, RecordRow row) {
  if (row.is_sound()) {
    if (row.collection == collection_) return std::move(row.record);
    if (others_.size() < others_max) others_.push_back(std::move(row.collection));
    return std::nullopt;
  }
  database.report_damage(fmt::format("The record {} fails its checksum", row.key().subject()));
  const auto id = id_of_row(database, collection_, row.key(), rowid_);
  return id ? find_sound_record(database, {collection_, *id}) : std::nullopt;
}

}  // namespace outboxd
