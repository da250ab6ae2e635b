#include "store/change_log.hpp"

#define SQLITE_ENABLE_PREUPDATE_HOOK
#include <sqlite3.h>

#include <algorithm>
#include <map>

#include "base/mutex.hpp"
#include "base/units.hpp"
#include "sqlite/packing.hpp"
#include "store/checksums/rows.hpp"
#include "store/migrations.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

/// About a million writes. Past that, a snapshot is not much dearer than catching up.
constexpr std::int64_t change_log_bytes_max = 16 * mib;
constexpr std::size_t piece_bytes = 8 * kib;
/// Bounds the memory that one commit's notes take.
constexpr std::size_t pieces_max = 512;
constexpr int removals_max = 5000;

bool is_left_out(std::string_view table) {
  return table == "change_log" || table == "replica_state" || table == "spares" || table == "index_entries";
}

/// Damage to it breaks the change log, and fails no write.
std::optional<std::int64_t> change_log_from(Database& database) { return find_counter(database, "change_log_from"); }

std::int64_t change_log_end(Database& database, std::int64_t from) {
  return database.integer("SELECT max(position) FROM change_log").value_or(from);
}

std::vector<CopiedTable> list_tables(std::int64_t format) {
  Database database(":memory:", Database::Access::read_write);
  make_tables(database, format);
  std::vector<CopiedTable> tables;
  for (Rows rows = database.query("SELECT name, wr FROM pragma_table_list WHERE schema = 'main' AND type = 'table' "
                                  "AND (name NOT GLOB 'sqlite_*' OR name = 'sqlite_sequence') ORDER BY name");
       rows.next();) {
    if (is_left_out(rows.text(0))) continue;
    CopiedTable& table = tables.emplace_back(CopiedTable{.name = rows.string(0), .has_rowids = rows.integer(1) == 0});
    table.goes_whole = table.name == "counters" || table.name == "sums" || table.name == "sqlite_sequence";
    for (Rows columns = database.query("SELECT name FROM pragma_table_info(?)", table.name); columns.next();) {
      table.columns.push_back(columns.string(0));
    }
    for (Rows keys = database.query("SELECT cid FROM pragma_table_info(?) WHERE pk ORDER BY pk", table.name);
         !table.has_rowids && keys.next();) {
      table.key_columns.push_back(static_cast<int>(keys.integer(0)));
    }
  }
  return tables;
}

}  // namespace

const std::vector<CopiedTable>& copied_tables(std::int64_t format) {
  static Mutex mutex;
  static std::map<std::int64_t, std::vector<CopiedTable>> by_format;
  const Lock lock(mutex);
  std::vector<CopiedTable>& tables = by_format[format];
  if (tables.empty()) tables = list_tables(format);
  return tables;
}

ChangeLogKeeper::ChangeLogKeeper(Database& database) : database_(database) {
  const auto hear = [](void* self, sqlite3* /*handle*/, int operation, const char* schema, const char* table,
                       sqlite3_int64 old_rowid, sqlite3_int64 new_rowid) {
    auto& keeper = *static_cast<ChangeLogKeeper*>(self);
    if (keeper.is_kept_ && std::string_view(schema) == "main") keeper.note(operation, table, old_rowid, new_rowid);
  };
  // Set even while no change log is kept: a statement prepared without it may empty a table unheard.
  sqlite3_preupdate_hook(database.handle(), hear, this);
}

ChangeLogKeeper::~ChangeLogKeeper() { sqlite3_preupdate_hook(database_.handle(), nullptr, nullptr); }

void ChangeLogKeeper::start() {
  start_blindly();
  is_kept_ = change_log_from(database_).has_value();
  if (is_kept_ && tables_.empty()) tables_ = copied_tables(latest_format());
}

void ChangeLogKeeper::start_blindly() {
  pieces_.clear();
  has_missed_ = false;
  is_kept_ = true;
}

void ChangeLogKeeper::note(int operation, std::string_view name, std::int64_t old_rowid, std::int64_t new_rowid) {
  const auto table = std::ranges::lower_bound(tables_, name, std::less(), &CopiedTable::name);
  if (table == tables_.end() || table->name != name) {
    has_missed_ = has_missed_ || !is_left_out(name);
    return;
  }
  const auto key_of = [&](std::int64_t rowid, decltype(sqlite3_preupdate_old) read) {
    std::string key;
    if (table->has_rowids) pack_integer_value(key, rowid);
    for (const int column : table->key_columns) {
      sqlite3_value* value = nullptr;
      if (read(database_.handle(), column, &value) == SQLITE_OK) {
        pack_value(key, value);
      } else {
        has_missed_ = true;
      }
    }
    return key;
  };
  const std::string before = operation == SQLITE_INSERT ? "" : key_of(old_rowid, sqlite3_preupdate_old);
  const std::string after = operation == SQLITE_DELETE ? "" : key_of(new_rowid, sqlite3_preupdate_new);
  // Only a sequence is a counter that a request may change alone. The others can wait for a row that is worth an
  // upload.
  if (table->goes_whole && after.find("sequence/") == std::string::npos) return;
  const auto place = static_cast<std::size_t>(table - tables_.begin());
  if (!before.empty()) add_key(place, before);
  if (!after.empty() && after != before) add_key(place, after);
}

void ChangeLogKeeper::add_key(std::size_t table, std::string_view key) {
  if (pieces_.empty() || pieces_.back().size() >= piece_bytes) {
    has_missed_ = has_missed_ || pieces_.size() == pieces_max;
    if (has_missed_) return;
    pieces_.emplace_back();
  }
  pack_number(pieces_.back(), table);
  pack_bytes(pieces_.back(), key);
}

void ChangeLogKeeper::store(Instant now) {
  const auto from = has_notes() ? change_log_from(database_) : std::nullopt;
  if (!from) return;
  std::int64_t position = change_log_end(database_, *from);
  // Damage to the change log must not fail a write, as a position that is taken would.
  if (has_missed_ || position < *from || position - *from > change_log_bytes_max) return break_change_log(database_);
  for (const std::string& piece : pieces_) {
    position += std::ssize(piece);
    database_.run("INSERT INTO change_log VALUES (?, ?, ?, ?)", position, now, Blob{piece},
                  checksum_of({position, millis(now)}, {piece}));
  }
  pieces_.clear();
}

ChangeLogExtent measure_change_log(Database& database) {
  // While this statement is open, all comes from one snapshot.
  Rows oldest = database.query("SELECT (SELECT at FROM change_log ORDER BY position LIMIT 1)");
  oldest.next();
  ChangeLogExtent extent{change_log_from(database)};
  if (extent.from) extent.bytes = change_log_end(database, *extent.from) - *extent.from;
  if (!oldest.is_null(0)) extent.oldest_at = oldest.instant(0);
  return extent;
}

std::optional<ChangeLogStop> follow_change_log(
    Database& database, std::int64_t from, const std::function<bool(std::size_t table, std::string_view key)>& visit) {
  std::int64_t reached = from;
  for (Rows rows = database.query("SELECT * FROM change_log WHERE position > ?", from); rows.next();) {
    const std::int64_t end = rows.integer(0);
    const std::string_view piece = rows.text(2);
    const std::int64_t start = end - std::ssize(piece);
    if (start > reached || !ends_with_its_checksum(rows)) return std::nullopt;
    for (Unpacker keys(piece.substr(static_cast<std::size_t>(reached - start))); !keys.is_done();) {
      const std::size_t table = keys.number();
      if (!visit(table, keys.bytes())) return ChangeLogStop{reached, false};
      reached = end - std::ssize(keys.rest());
    }
  }
  return ChangeLogStop{reached};
}

void advance_change_log(Database& database, std::int64_t position) {
  if (change_log_from(database)) write_counter(database, "change_log_from", position);
  database.run("DELETE FROM change_log WHERE position <= ?", position);
}

void break_change_log(Database& database) { database.run("DELETE FROM counters WHERE name = 'change_log_from'"); }

bool clear_some_change_log(Database& database) {
  break_change_log(database);
  return database.run(
             "DELETE FROM change_log WHERE position IN (SELECT position FROM change_log ORDER BY position DESC LIMIT "
             "?)",
             removals_max) < removals_max;
}

void begin_change_log(Database& database) { write_counter(database, "change_log_from", 0); }

}  // namespace outboxd
