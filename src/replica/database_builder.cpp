#include "replica/database_builder.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "base/text.hpp"
#include "collections/expiry/lifetimes.hpp"
#include "collections/index_entries.hpp"
#include "repair/inspection.hpp"
#include "repair/mending.hpp"
#include "sqlite/file_format/page_wipe.hpp"
#include "sqlite/packing.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/migrations.hpp"
#include "store/tables/damage.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

[[noreturn]] void refuse(const std::string& finding) { throw Problem(code::data_damaged, finding); }

/// Whether another record has been given one of its unique values while it was lost.
bool is_displaced(Database& database, const CollectionRules& rules, const Record& record) {
  return std::ranges::any_of(rules.indexes, [&](const RecordIndex& index) {
    const auto key = unique_key(index, RecordView::of(record));
    return key && find_holder(database, rules.name, index, *key, record.id);
  });
}

}  // namespace

Order read_order(Unpacker& orders, const std::vector<TableAccess>& tables) {
  const std::uint64_t number = orders.number();
  const std::uint64_t place = orders.number();
  if (place >= tables.size() || number < 1 || number > 3) refuse("Its rows are malformed");
  const auto kind = static_cast<RowOrder>(number);
  const TableAccess& access = tables[place];
  return {kind, access, kind == RowOrder::put ? access.put : kind == RowOrder::remove ? access.remove : access.clear};
}

void DatabaseBuilder::begin(std::int64_t format, std::int64_t page_size) {
  if (format > latest_format()) refuse_newer(format);
  if (format < 1) refuse("It names no format");
  format_ = format;
  if (page_size != small_page_bytes && page_size != large_page_bytes)
    refuse("It names no size of page that a box uses");
  database_.script(
      "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF; PRAGMA foreign_keys = OFF");
  make_tables(database_, format, page_size);
  database_.script("PRAGMA cache_size = -32768");
  // What the triggers did on the box comes as rows of its own.
  sqlite3_db_config(database_.handle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  tables_ = access_tables(database_, format);
  database_.run("BEGIN");
  for (const TableAccess& table : tables_) database_.run(table.clear);
}

void DatabaseBuilder::apply(std::string_view content) {
  Unpacker orders(content);
  const auto format = static_cast<std::int64_t>(orders.number());
  const auto page_size = static_cast<std::int64_t>(orders.number());
  if (format_ == 0) begin(format, page_size);
  if (format != format_) refuse("Its format changes without a snapshot");
  while (!orders.is_done()) {
    const Order order = read_order(orders, tables_);
    has_erasure_ = has_erasure_ || order.access.table.name == "erasures";
    Rows rows = database_.query(order.statement);
    orders.bind_values(rows.handle());
    rows.next();
  }
}

void DatabaseBuilder::finish(const Mending& mending) {
  database_.run("COMMIT");
  sqlite3_db_config(database_.handle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, nullptr);
  migrate(database_, system_random());
  database_.run("BEGIN");
  database_.run("DELETE FROM sums WHERE name = 'replica_state'");
  const auto broken = std::ranges::find_if(checked_tables(), [&](const CheckedTable& table) {
    return check_table_sum(database_, table) == TableSum::broken;
  });
  const bool are_sums_whole = broken == checked_tables().end();
  if (!are_sums_whole && !mending.salvages) refuse(fmt::format("The table {} fails its checksum", broken->name));
  if (are_sums_whole && !mending.earlier.empty()) take_lost_records(mending);
  if (are_sums_whole) sum_tables_afresh(database_);
  database_.run("COMMIT");

  const Survey found = survey(database_, Depth::rows);
  if (!found.findings.empty() && !mending.salvages) refuse(found.findings.front());
  database_.run("BEGIN");
  if (!found.findings.empty()) mend(database_, {.tables = {"records"}}, system_clock().wall());
  fill_indexes();
  database_.run("COMMIT");
  if (has_erasure_) wipe_pages();
}

void DatabaseBuilder::wipe_pages() {
  database_.script("PRAGMA journal_mode = WAL");
  for (PageWipe wipe; wipe.step(database_) != WipeStep::done;) {
  }
  database_.script("PRAGMA journal_mode = DELETE");
}

void DatabaseBuilder::take_lost_records(const Mending& mending) {
  Database earlier(mending.earlier, Database::Access::read_only);
  std::vector<Damage> losses;
  scan_damage(database_, 0, [&](Damage damage) {
    if (damage.damaged && damage.record && damage.found_at <= mending.lost_by) losses.push_back(std::move(damage));
    return true;
  });
  if (losses.empty()) return;
  fill_indexes();
  const auto catalog = Catalog::of(database_);
  for (const Damage& loss : losses) {
    const RecordKey key = RecordKey::of_subject(*loss.record);
    const auto record = find_sound_record(earlier, key);
    const CollectionRules& rules = catalog->rules(key.collection);
    if (!record || is_displaced(database_, rules, *record)) continue;
    // A marker that knows a later seq stands for a version that the replica never had.
    if (!database_.integer("SELECT 1 FROM records WHERE collection = ? AND id = ? AND data = 'null' AND seq <= ?",
                           key.collection, key.id, record->seq)) {
      continue;
    }
    write_record_row(database_, key.collection, *record, true);
    enter_record(database_, rules, RecordView::of(*record));
    // A marker need not have one.
    if (const auto expiry = find_expiry(database_, key.collection);
        expiry && !record->origin && !find_lifetime(database_, *expiry, key.id)) {
      begin_lifetime_afresh(database_, *expiry, key.id);
    }
    const std::string detail = fmt::format(
        "The record {} was lost on the box, and is as the replica had it before that", printable(*loss.record));
    database_.run("UPDATE damage SET lost = 0, damaged = 0, detail = ? WHERE id = ?", detail, loss.id);
  }
}

void DatabaseBuilder::fill_indexes() {
  const auto catalog = Catalog::of(database_);
  for (const auto& each : catalog->all()) {
    const CollectionRules& rules = each.second;
    if (rules.indexes.empty()) continue;
    scan_records(database_, {rules.name}, [&](const Record& record) {
      enter_record(database_, rules, RecordView::of(record));
      return true;
    });
  }
}

}  // namespace outboxd
