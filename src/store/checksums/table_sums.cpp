#include "store/checksums/table_sums.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <array>
#include <cstring>
#include <utility>

#include "store/change_log.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

using Holds = SummedTable::Holds;

constexpr auto tables = std::to_array<SummedTable>({
    {"properties", Holds::settings, true},
    {"destinations", Holds::settings, true},
    {"filters", Holds::settings, true},
    {"tokens", Holds::settings, true},
    {"revoked_tokens", Holds::other, true},
    {"collections", Holds::other, true},
    {"record_indexes", Holds::other, true},
    {"expiries", Holds::other, true},
    {"periods", Holds::other, true},
    {"erasures", Holds::other, true},
    {"jumps", Holds::other, true},
    {"pruned_collections", Holds::other, true},
    {"progress", Holds::progress, true},
    {"heads", Holds::progress},
    {"settled", Holds::progress},
    {"discarded_spans", Holds::progress},
    {"notes", Holds::notes},
    {"backfills", Holds::other, true},
    {"deleted_destinations", Holds::other, true},
    {"alerts", Holds::other, true},
    {"damage", Holds::other, true},
    {"replica_state", Holds::other, true},
    {.name = "dead_letters", .holds = Holds::other, .is_read_at_start = false},
    {.name = "erased", .holds = Holds::other, .is_read_at_start = false},
    {.name = "scheduled", .holds = Holds::other, .is_read_at_start = false},
});

/// Each value is its type, a number, and for text or a blob that many bytes.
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

std::uint32_t share_of(std::string_view packed) {
  return packed.empty() ? 0 : static_cast<std::uint32_t>(checksum_of({}, {packed}));
}

/// The upper half checks the lower, so that a damaged sum is not taken for a damaged table.
std::int64_t guarded(std::uint32_t sum) { return (checksum_of({sum}, {}) & ~std::int64_t{0xFFFFFFFF}) | sum; }
bool is_guarded(std::int64_t number) { return number == guarded(static_cast<std::uint32_t>(number)); }

std::string counter_of(const SummedTable& table) { return std::string("sum/") + table.name; }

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

std::string triggers_for(Database& database, const SummedTable& table) {
  std::string before;
  std::string after;
  for (Rows columns = database.query("SELECT name FROM pragma_table_info(?)", std::string_view(table.name));
       columns.next();) {
    before += fmt::format(R"({}old."{}")", before.empty() ? "pack(" : ", ", columns.text(0));
    after += fmt::format(R"({}new."{}")", after.empty() ? "pack(" : ", ", columns.text(0));
  }
  before += ')';
  after += ')';
  const auto trigger = [&](std::string_view verb, std::string_view gone, std::string_view come) {
    std::string sql = fmt::format(
        "CREATE TEMP TRIGGER sum_{0}_{1} AFTER {1} ON main.{0} {4} BEGIN "
        "UPDATE counters SET value = resum(value, {2}, {3}) WHERE name = 'sum/{0}';",
        table.name, verb, gone, come, verb == "UPDATE" ? fmt::format("WHEN {} != {}", gone, come) : "");
    if (table.has_spares && verb != "INSERT") {
      sql += fmt::format("DELETE FROM spares WHERE name = '{}' AND packed = {};", table.name, gone);
    }
    if (table.has_spares && verb != "DELETE") {
      sql += fmt::format("INSERT OR IGNORE INTO spares VALUES ('{}', {});", table.name, come);
    }
    return sql + "END;";
  };
  return trigger("INSERT", "NULL", after) + trigger("UPDATE", before, after) + trigger("DELETE", before, "NULL");
}

template <typename Visit>
std::int64_t sum_rows(Database& database, const SummedTable& table, const Visit& visit) {
  std::uint32_t sum = 0;
  for (Rows rows = database.query(database.keep(fmt::format("SELECT * FROM {} NOT INDEXED", table.name)));
       rows.next();) {
    const std::string packed = pack(rows.row());
    sum += share_of(packed);
    visit(packed);
  }
  return guarded(sum);
}

/// With the sum that they make.
std::pair<std::vector<SqlRow>, std::int64_t> read_spares(Database& database, const SummedTable& table) {
  std::vector<SqlRow> spares;
  std::uint32_t sum = 0;
  for (Rows rows = database.query("SELECT packed FROM spares WHERE name = ?", std::string_view(table.name));
       rows.next();) {
    sum += share_of(rows.text(0));
    spares.push_back(unpack(rows.text(0)));
  }
  return {std::move(spares), guarded(sum)};
}

std::optional<std::vector<SqlRow>> whole_spares(Database& database, const SummedTable& table) {
  auto [spares, kept] = read_spares(database, table);
  if (!table.has_spares || kept != read_counter(database, counter_of(table))) return std::nullopt;
  return std::move(spares);
}

}  // namespace

std::span<const SummedTable> summed_tables() { return tables; }

void keep_table_sums(Database& database) {
  constexpr int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
  sqlite3_create_function(database.handle(), "pack", -1, flags, nullptr, sql_pack, nullptr, nullptr);
  sqlite3_create_function(database.handle(), "resum", 3, flags, nullptr, sql_resum, nullptr, nullptr);
  // The triggers are temporary, so that the file asks nothing of other programs. Without the pragma, a row that is
  // replaced would go unnoticed.
  std::string script = "PRAGMA recursive_triggers = ON; BEGIN;";
  for (const SummedTable& table : tables) script += triggers_for(database, table);
  database.script(script);
  for (const SummedTable& table : tables) {
    if (!is_guarded(read_counter(database, counter_of(table)))) sum_table_afresh(database, table);
  }
  database.run("COMMIT");
}

void forget_table_sums(Database& database) {
  database.run("DELETE FROM counters WHERE name GLOB 'sum/*'");
  break_change_log(database);
}

void sum_table_afresh(Database& database, const SummedTable& table) {
  const std::string_view name = table.name;
  database.run("DELETE FROM spares WHERE name = ?", name);
  write_counter(database, counter_of(table), sum_rows(database, table, [&](const std::string& packed) {
                  if (table.has_spares) database.run("INSERT OR IGNORE INTO spares VALUES (?, ?)", name, Blob{packed});
                }));
}

void sum_tables_afresh(Database& database) {
  forget_table_sums(database);
  database.run("DELETE FROM spares");
  for (const SummedTable& table : tables) sum_table_afresh(database, table);
}

TableSum check_table_sum(Database& database, const SummedTable& table) {
  const std::string counter = counter_of(table);
  // While this statement is open, the rows come from the same snapshot.
  Rows kept = database.query("SELECT value FROM counters WHERE name = ?", counter);
  if (!kept.next() || !is_guarded(kept.integer(0))) return TableSum::absent;
  return sum_rows(database, table, [](const std::string& /*packed*/) {}) == kept.integer(0) ? TableSum::whole
                                                                                            : TableSum::broken;
}

bool spares_are_whole(Database& database, const SummedTable& table) {
  return whole_spares(database, table).has_value();
}

void sum_by_spares(Database& database, const SummedTable& table) {
  if (table.has_spares) write_counter(database, counter_of(table), read_spares(database, table).second);
}

bool restore_from_spares(Database& database, const SummedTable& table) {
  const auto spares = whole_spares(database, table);
  if (!spares) return false;
  database.script(fmt::format("DELETE FROM {}", table.name));
  for (const SqlRow& row : *spares) {
    database.run(database.keep(fmt::format("INSERT INTO {} VALUES ({})", table.name, placeholders(row.size()))), row);
  }
  return true;
}

std::string placeholders(std::size_t count) {
  std::string list = "?";
  for (; count > 1; --count) list += ", ?";
  return list;
}

}  // namespace outboxd
