#include "store/checksums/table_sums.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "store/change_log.hpp"
#include "store/checksums/rows.hpp"

namespace outboxd {
namespace {

using Witness = CheckedTable::Witness;

/// A count of records comes and goes with ordinary writes, and the records witness it.
constexpr std::string_view is_witnessed_name = "name NOT GLOB 'records/*'";

/// Each value is its type, a number, and for text or a blob that many bytes. Backups hold it, so it must never change.
std::string pack(const SqlRow& row) {
  std::string packed;
  for (const SqlValue& value : row) {
    const std::int64_t number = value.bytes.empty() ? value.number : std::ssize(value.bytes);
    packed += static_cast<char>(value.type);
    packed.append(reinterpret_cast<const char*>(&number), sizeof number).append(value.bytes);
  }
  return packed;
}

SqlRow unpack(std::string_view packed) {
  SqlRow row;
  while (packed.size() > sizeof(std::int64_t)) {
    SqlValue& value = row.emplace_back(SqlValue{static_cast<SqlValue::Type>(packed.front())});
    std::memcpy(&value.number, packed.data() + 1, sizeof value.number);
    packed.remove_prefix(1 + sizeof value.number);
    if (value.type < SqlValue::Type::text) continue;
    value.bytes = packed.substr(0, static_cast<std::size_t>(std::exchange(value.number, 0)));
    packed.remove_prefix(value.bytes.size());
  }
  return row;
}

/// What a row adds to its table's sum.
std::uint32_t share_of(std::string_view packed) {
  return packed.empty() ? 0 : static_cast<std::uint32_t>(checksum_of({}, {packed}));
}

/// It ends with the row's checksum, and starts with its first two numbers, so that neighbours' digests share a page.
std::string digest_of(std::string_view packed) {
  constexpr std::size_t number_bytes = 1 + sizeof(std::int64_t);
  constexpr std::size_t ordering_bytes = 4;
  const std::int64_t checksum = checksum_of({}, {packed});
  std::string digest;
  for (int count = 0; count < 2 && packed.starts_with(static_cast<char>(SqlValue::Type::integer)); ++count) {
    for (std::size_t byte = ordering_bytes; byte > 0; --byte) digest += packed[byte];
    packed.remove_prefix(number_bytes);
  }
  return digest.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

std::string witness_of(const CheckedTable& table, const std::string& packed) {
  return table.witness == Witness::digest ? digest_of(packed) : packed;
}

std::uint32_t share_of_witness(const CheckedTable& table, std::string_view witness) {
  std::int64_t checksum = 0;
  if (table.witness != Witness::digest || witness.size() < sizeof checksum) return share_of(witness);
  std::memcpy(&checksum, &witness[witness.size() - sizeof checksum], sizeof checksum);
  return static_cast<std::uint32_t>(checksum);
}

/// The upper half checks the lower, so that a damaged sum is not taken for a damaged table.
std::int64_t guarded(std::uint32_t sum) { return (checksum_of({sum}, {}) & ~std::int64_t{0xFFFFFFFF}) | sum; }
bool is_guarded(std::int64_t number) { return number == guarded(static_cast<std::uint32_t>(number)); }

void sql_pack(sqlite3_context* context, int count, sqlite3_value** values) {
  SqlRow row;
  for (sqlite3_value* value : std::span(values, static_cast<std::size_t>(count))) row.push_back(SqlValue::of(value));
  const std::string packed = pack(row);
  sqlite3_result_blob64(context, packed.data(), packed.size(), SQLITE_TRANSIENT);
}

/// `resum(sum, old, new)`
void sql_resum(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const std::int64_t kept = sqlite3_value_int64(values[0]);
  const std::uint32_t change = share_of(SqlValue::of(values[2]).bytes) - share_of(SqlValue::of(values[1]).bytes);
  sqlite3_result_int64(context, is_guarded(kept) ? guarded(static_cast<std::uint32_t>(kept) + change) : kept);
}

void sql_digest(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const std::string digest = digest_of(SqlValue::of(values[0]).bytes);
  sqlite3_result_blob64(context, digest.data(), digest.size(), SQLITE_TRANSIENT);
}

std::string triggers_for(Database& database, const CheckedTable& table) {
  const bool is_by_name = table.witness == Witness::name;
  const auto packed = [&](std::string_view row) {
    std::string values;
    for (Rows columns = database.query("SELECT name FROM pragma_table_info(?) WHERE name = 'name' OR NOT ?",
                                       std::string_view(table.name), is_by_name);
         columns.next();) {
      values += fmt::format(R"({}{}."{}")", values.empty() ? "" : ", ", row, columns.text(0));
    }
    return "pack(" + values + ')';
  };
  const std::string before = packed("old");
  const std::string after = packed("new");
  const std::string_view witness = table.witness == Witness::digest ? "digest" : "";
  // A row whose witness was not there to delete had been damaged.
  const std::string goes = fmt::format(
      "DELETE FROM spares WHERE name = '{0}' AND packed = {1}({2});"
      "UPDATE sums SET sum = resum(sum, {2}, NULL), is_doubted = is_doubted OR changes() = 0 WHERE name = '{0}';",
      table.name, witness, before);
  const std::string comes = fmt::format(
      "INSERT OR IGNORE INTO spares VALUES ('{0}', {1}({2}));"
      "UPDATE sums SET sum = resum(sum, NULL, {2}) WHERE name = '{0}';",
      table.name, witness, after);
  const auto trigger = [&](std::string_view verb, std::string_view when, std::string_view body) {
    return fmt::format("CREATE TEMP TRIGGER sum_{0}_{1} AFTER {1} ON main.{0} WHEN {2} BEGIN {3} END;", table.name,
                       verb, when, body);
  };
  if (is_by_name) {
    return trigger("INSERT", fmt::format("new.{}", is_witnessed_name), comes) +
           trigger("DELETE", fmt::format("old.{}", is_witnessed_name), goes);
  }
  return trigger("INSERT", "1", comes) + trigger("UPDATE", before + " != " + after, goes + comes) +
         trigger("DELETE", "1", goes);
}

template <typename Visit>
std::int64_t sum_rows(Database& database, const CheckedTable& table, const Visit& visit) {
  // Unary plus keeps SQLite from seeking, which would miss a name that is out of order.
  const char* select = database.keep(table.witness == Witness::name
                                         ? fmt::format("SELECT name FROM {} WHERE +{}", table.name, is_witnessed_name)
                                         : fmt::format("SELECT * FROM {} NOT INDEXED", table.name));
  std::uint32_t sum = 0;
  for (Rows rows = database.query(select); rows.next();) {
    const std::string packed = pack(rows.row());
    sum += share_of(packed);
    visit(packed);
  }
  return guarded(sum);
}

Rows select_witnesses(Database& database, const CheckedTable& table) {
  // One bit makes text of a witness, which has the same bytes and is no longer found.
  return database.query("SELECT packed FROM spares WHERE name = ? AND typeof(packed) = 'blob'",
                        std::string_view(table.name));
}

std::int64_t sum_witnesses(Database& database, const CheckedTable& table) {
  std::uint32_t sum = 0;
  for (Rows rows = select_witnesses(database, table); rows.next();) sum += share_of_witness(table, rows.text(0));
  return guarded(sum);
}

Rows select_sum(Database& database, const CheckedTable& table) {
  return database.query("SELECT sum FROM sums WHERE name = ?", std::string_view(table.name));
}

void store_sum(Database& database, const CheckedTable& table, std::int64_t sum) {
  database.run("INSERT OR REPLACE INTO sums VALUES (?, ?, 0)", std::string_view(table.name), sum);
}

}  // namespace

void keep_table_sums(Database& database) {
  constexpr int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
  sqlite3_create_function(database.handle(), "pack", -1, flags, nullptr, sql_pack, nullptr, nullptr);
  sqlite3_create_function(database.handle(), "resum", 3, flags, nullptr, sql_resum, nullptr, nullptr);
  sqlite3_create_function(database.handle(), "digest", 1, flags, nullptr, sql_digest, nullptr, nullptr);
  // The triggers are temporary, so that the file asks nothing of other programs. Without the pragma, a row that is
  // replaced would go unnoticed.
  std::string script = "PRAGMA recursive_triggers = ON; BEGIN;";
  for (const CheckedTable& table : checked_tables()) {
    if (table.is_summed()) script += triggers_for(database, table);
  }
  database.script(script);
  if (are_table_sums_forgotten(database)) sum_tables_afresh(database);
  database.run("COMMIT");
}

void forget_table_sums(Database& database) {
  break_change_log(database);
  database.script("DELETE FROM sums; DELETE FROM spares");
}

bool are_table_sums_forgotten(Database& database) { return !database.integer("SELECT 1 FROM sums"); }

void sum_table_afresh(Database& database, const CheckedTable& table) {
  if (!table.is_summed()) return;
  const std::string_view name = table.name;
  database.run("DELETE FROM spares WHERE name = ?", name);
  store_sum(database, table, sum_rows(database, table, [&](const std::string& packed) {
              database.run("INSERT OR IGNORE INTO spares VALUES (?, ?)", name, Blob{witness_of(table, packed)});
            }));
}

void sum_tables_afresh(Database& database) {
  forget_table_sums(database);
  for (const CheckedTable& table : checked_tables()) sum_table_afresh(database, table);
}

TableSum check_table_sum(Database& database, const CheckedTable& table) {
  // While this statement is open, the rows come from the same snapshot.
  Rows kept = select_sum(database, table);
  if (!table.is_summed() || !kept.next() || !is_guarded(kept.integer(0))) return TableSum::absent;
  return sum_rows(database, table, [](const std::string& /*packed*/) {}) == kept.integer(0) ? TableSum::whole
                                                                                            : TableSum::broken;
}

bool is_sound_sum(const Rows& row) {
  return find_checked_table(row.text(0)) != nullptr && is_guarded(row.integer(1)) && row.integer(2) == 0;
}

bool has_witness(Database& database, const CheckedTable& table, const SqlRow& row) {
  const std::string witness = witness_of(table, pack(row));
  return database
      .integer("SELECT 1 FROM spares WHERE name = ? AND packed = ?", std::string_view(table.name), Blob{witness})
      .has_value();
}

bool witnesses_are_whole(Database& database, const CheckedTable& table) {
  Rows kept = select_sum(database, table);
  if (!kept.next() || kept.integer(0) != sum_witnesses(database, table)) return false;
  if (table.witness != Witness::digest) return true;
  // The bytes that order a digest are in no sum, so only a whole table can vouch for them.
  std::uint32_t difference = 0;
  const auto add = [&](const std::string& packed) { difference += share_of(digest_of(packed)); };
  if (sum_rows(database, table, add) != kept.integer(0)) return true;
  for (Rows rows = select_witnesses(database, table); rows.next();) difference -= share_of(rows.text(0));
  return difference == 0;
}

std::vector<SqlRow> read_spares(Database& database, const CheckedTable& table) {
  std::vector<SqlRow> spares;
  for (Rows rows = select_witnesses(database, table); rows.next();) spares.push_back(unpack(rows.text(0)));
  return spares;
}

void sum_by_spares(Database& database, const CheckedTable& table) {
  if (table.witness == Witness::spare) store_sum(database, table, sum_witnesses(database, table));
}

bool restore_from_spares(Database& database, const CheckedTable& table) {
  if (table.witness != Witness::spare || !witnesses_are_whole(database, table)) return false;
  std::vector<SqlRow> spares = read_spares(database, table);
  // While damage hid a row, its key may have been written again. That later row is still sound, and goes first.
  std::set<std::string> sound;
  sum_rows(database, table, [&](const std::string& packed) { sound.insert(packed); });
  std::stable_partition(spares.begin(), spares.end(), [&](const SqlRow& row) { return sound.contains(pack(row)); });
  empty_table(database, table.name);
  for (const SqlRow& row : spares) {
    database.run(
        database.keep(fmt::format("INSERT OR IGNORE INTO {} VALUES ({})", table.name, placeholders(row.size()))), row);
  }
  return true;
}

void empty_table(Database& database, std::string_view table) {
  // With triggers, SQLite seeks each row by its key, and finds such a row only once its neighbours are gone.
  const char* remove = database.keep(fmt::format("DELETE FROM {}", table));
  for (int pass = 0; pass < 3; ++pass) database.run(remove);
}

std::string placeholders(std::size_t count) {
  std::string list = "?";
  for (; count > 1; --count) list += ", ?";
  return list;
}

}  // namespace outboxd
