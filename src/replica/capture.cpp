#include "replica/capture.hpp"

#include <sqlite3.h>

#include <set>
#include <unordered_set>

#include "repair/inspection.hpp"
#include "sqlite/packing.hpp"
#include "store/migrations.hpp"
#include "store/tables/damage.hpp"

namespace outboxd {
namespace {

/// Bounds the time that one object takes to read, and the commit that drops its stretch of the change log.
constexpr std::size_t keys_max = 100'000;
/// A key that comes again after so many others is only sent twice.
constexpr std::size_t keys_remembered_max = 10'000;

class Reader {
 public:
  Reader(Database& database, const std::vector<TableAccess>& tables, std::size_t bytes_wanted)
      : database_(database), tables_(tables), bytes_wanted_(bytes_wanted) {
    database_.run("BEGIN");
  }
  Reader(const Reader&) = delete;
  ~Reader() { database_.roll_back(); }

  std::optional<Capture> read(const std::optional<ScanPlace>& scan) {
    const auto from = measure_change_log(database_).from;
    if (!from) return std::nullopt;
    result_.content.reserve(bytes_wanted_ + 64 * kib);
    pack_number(result_.content, latest_format());
    pack_number(result_.content, database_.integer("PRAGMA page_size").value());

    const auto stop =
        follow_change_log(database_, *from, [this](auto table, auto key) { return take_key(table, key); });
    if (!stop) return std::nullopt;
    result_.change_log = *stop;
    const std::size_t changed_bytes = result_.content.size();
    result_.scan = scan;
    while (result_.scan && !is_full() && stop->is_end) scan_on();
    result_.scan_bytes = result_.content.size() - changed_bytes;

    for (std::size_t table = 0; table < tables_.size(); ++table) {
      if (tables_[table].table.goes_whole) put_whole(table);
    }
    check_table_sums(scan && !result_.scan);
    result_.is_damaged = !known_damage(database_).empty();
    return std::move(result_);
  }

 private:
  bool is_full() const { return result_.content.size() >= bytes_wanted_; }

  void begin_order(RowOrder order, std::size_t table) {
    pack_number(result_.content, static_cast<std::uint64_t>(order));
    pack_number(result_.content, table);
    touched_.insert(table);
  }

  bool take_key(std::size_t table, std::string_view key) {
    if (is_full() || ++keys_ > keys_max) return false;
    const TableAccess& access = tables_.at(table);
    if (seen_.size() == keys_remembered_max) seen_.clear();
    if (access.table.goes_whole || !seen_.insert(static_cast<char>(table) + std::string(key)).second) return true;
    result_.has_erasure = result_.has_erasure || access.table.name == "erasures";
    Rows rows = database_.query(access.select_one);
    Unpacker(key).bind_values(rows.handle());
    if (rows.next()) {
      put(table, rows);
    } else {
      begin_order(RowOrder::remove, table);
      result_.content += key;
    }
    return true;
  }

  /// Reads to the end of the place's table, or until the object is full.
  void scan_on() {
    // A copy, since its key stays bound while the place moves on.
    const ScanPlace place = result_.scan.value();
    if (place.table >= tables_.size()) return result_.scan.reset();
    const TableAccess& access = tables_[place.table];
    Rows rows = database_.query(place.after.empty() ? access.select_all : access.select_after);
    Unpacker(place.after).bind_values(rows.handle());
    while (!access.table.goes_whole && rows.next()) {
      put(place.table, rows);
      if (!is_full()) continue;
      result_.scan = {place.table, key_of(access.table, rows)};
      return;
    }
    result_.scan = {place.table + 1};
  }

  static std::string key_of(const CopiedTable& table, const Rows& row) {
    std::string key;
    if (table.has_rowids) pack_integer_value(key, row.integer(row.columns() - 1));
    for (const int column : table.key_columns) pack_value(key, sqlite3_column_value(row.handle(), column));
    return key;
  }

  void put_whole(std::size_t table) {
    begin_order(RowOrder::clear, table);
    for (Rows rows = database_.query(tables_[table].select_all); rows.next();) put(table, rows);
  }

  void put(std::size_t table, const Rows& row) {
    begin_order(RowOrder::put, table);
    const int columns = row.columns();
    for (int column = 0; column < columns; ++column) {
      pack_value(result_.content, sqlite3_column_value(row.handle(), column));
    }
    // Only now, since reading a number as text would change its type.
    const TableAccess& access = tables_[table];
    if (access.checked != nullptr) require_sound(database_, *access.checked, row, access.table.has_rowids ? 1 : 0);
  }

  /// Only a sum tells of a row that has vanished. The tables that may be large are summed once in a snapshot, before it
  /// counts as whole.
  void check_table_sums(bool ends_snapshot) {
    for (std::size_t table = 0; table < tables_.size(); ++table) {
      const CheckedTable* checked = tables_[table].checked;
      if (checked == nullptr || !checked->is_summed()) continue;
      const bool may_be_large = checked->witness == CheckedTable::Witness::digest;
      if (may_be_large ? ends_snapshot : touched_.contains(table)) require_whole(database_, checked->name);
    }
  }

  Database& database_;
  const std::vector<TableAccess>& tables_;
  std::size_t bytes_wanted_;
  Capture result_;
  std::size_t keys_ = 0;
  std::unordered_set<std::string> seen_;
  std::set<std::size_t> touched_;
};

}  // namespace

std::optional<Capture> capture(Database& database, const std::vector<TableAccess>& tables,
                               const std::optional<ScanPlace>& scan, std::size_t bytes_wanted) {
  return Reader(database, tables, bytes_wanted).read(scan);
}

}  // namespace outboxd
