#include "store/tables/counters.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "store/checksums/rows.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/tables/tail.hpp"

namespace outboxd {
namespace {

bool has_only_value(const Rows& rows) { return rows.columns() == 2; }

/// A sum, so that one statement can add to a counter. The hash is short, to keep the counters on one page.
std::int64_t counter_checksum(std::string_view name, std::int64_t value) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(value) +
                                   (static_cast<std::uint64_t>(checksum_of({}, {name})) >> 33));
}

void insert_counter(Database& database, std::string_view name, std::int64_t value) {
  database.run("INSERT INTO counters VALUES (?1, ?2, ?2, ?3)", name, value, counter_checksum(name, value));
}

}  // namespace

CounterRow CounterRow::read(const Rows& rows) {
  const std::int64_t value = rows.integer(1);
  if (has_only_value(rows)) return {rows.string(0), value, value, counter_checksum(rows.text(0), value)};
  return {rows.string(0), value, rows.integer(2), rows.integer(3)};
}

std::optional<std::int64_t> CounterRow::proven_as(std::string_view written_name) const {
  if (checksum == counter_checksum(written_name, value)) return value;
  return checksum == counter_checksum(written_name, spare) ? std::optional(spare) : std::nullopt;
}

std::int64_t read_counter(Database& database, std::string_view name) {
  if (!Tail::moves(name)) return read_stored_counter(database, name);
  // While this statement is open, the row and the tail come from the same snapshot.
  Rows snapshot = database.query("SELECT count(*) FROM properties");
  snapshot.next();
  return Tail::read(database).applied_to(name, read_stored_counter(database, name));
}

std::int64_t read_stored_counter(Database& database, std::string_view name) {
  // While this statement is open, the row and its witness come from the same snapshot.
  Rows rows = database.query("SELECT counters.* FROM (SELECT 1) LEFT JOIN counters ON name = ?", name);
  rows.next();
  if (rows.is_null(0)) {
    const SqlRow witness{{SqlValue::Type::text, 0, std::string(name)}};
    if (has_only_value(rows) || !has_witness(database, *find_checked_table("counters"), witness)) return 0;
    fail_as_damaged(database, fmt::format("The counter {} is missing", printable(name)));
  }
  const CounterRow row = CounterRow::read(rows);
  if (row.is_sound()) return row.value;
  const std::string what = fmt::format("The counter {} fails its checksum", printable(name));
  const auto proven = row.proven_as(name);
  if (!proven) fail_as_damaged(database, what);
  database.report_damage(what);
  return *proven;
}

std::optional<std::int64_t> find_counter(Database& database, std::string_view name) {
  Rows rows = database.query("SELECT * FROM counters WHERE name = ?", name);
  return rows.next() ? CounterRow::read(rows).proven_as(name) : std::nullopt;
}

void write_counter(Database& database, std::string_view name, std::int64_t value) {
  // An upsert would pay for the trigger that witnesses a new name, even where the name is not new.
  if (database.run("UPDATE counters SET value = ?2, spare = ?2, checksum = ?3 WHERE name = ?1", name, value,
                   counter_checksum(name, value)) == 0) {
    insert_counter(database, name, value);
  }
}

void add_to_counter(Database& database, std::string_view name, std::int64_t change) {
  if (database.run(
          "UPDATE counters SET value = value + ?2, spare = spare + ?2, checksum = checksum + ?2 WHERE name = ?1", name,
          change) == 0) {
    insert_counter(database, name, change);
  }
}

std::string read_property(Database& database, std::string_view name) {
  Rows rows = database.query("SELECT value FROM properties WHERE name = ?", name);
  return rows.next() ? rows.string(0) : "";
}

void write_property(Database& database, std::string_view name, std::string_view value) {
  database.run("INSERT OR REPLACE INTO properties VALUES (?, ?)", name, value);
}

}  // namespace outboxd
