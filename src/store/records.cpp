#include "store/records.hpp"

#include <algorithm>

namespace outboxd {
namespace {

Record record_at(const Rows& rows) {
  return {rows.string(0), Seq{rows.integer(1)}, rows.wall_time(2), rows.wall_time(3),
          JsonText::trusted(rows.string(4))};
}

}  // namespace

std::optional<Record> find_record(Database& database, const RecordKey& key) {
  Rows rows =
      database.query("SELECT id, seq, created_at, updated_at, data FROM records WHERE collection = ? AND id = ?",
                     key.collection, key.id);
  return rows.next() ? std::optional(record_at(rows)) : std::nullopt;
}

void scan_records(Database& database, const RecordRange& range, const std::function<bool(Record)>& visit) {
  // No id holds the byte 0x01 or 0xFF, so these bounds fall between ids.
  std::string from = range.prefix;
  std::string below = range.prefix + '\xFF';
  if (range.after && range.descending) below = std::min(below, *range.after);
  if (range.after && !range.descending) from = std::max(from, *range.after + '\x01');

  Rows rows = database.query(range.descending ? "SELECT id, seq, created_at, updated_at, data FROM records "
                                                "WHERE collection = ? AND id >= ? AND id < ? ORDER BY id DESC"
                                              : "SELECT id, seq, created_at, updated_at, data FROM records "
                                                "WHERE collection = ? AND id >= ? AND id < ? ORDER BY id",
                             range.collection, from, below);
  while (rows.next() && visit(record_at(rows))) {
  }
}

std::vector<Collection> list_collections(Database& database) {
  std::vector<Collection> collections;
  Rows rows = database.query("SELECT substr(name, 9), value FROM counters WHERE name GLOB 'records/*' ORDER BY name");
  while (rows.next()) collections.push_back({rows.string(0), rows.integer(1)});
  return collections;
}

}  // namespace outboxd
