#include "store/tables/counters.hpp"

namespace outboxd {

std::int64_t read_counter(Database& database, std::string_view name) {
  return database.integer("SELECT value FROM counters WHERE name = ?", name).value_or(0);
}

void write_counter(Database& database, std::string_view name, std::int64_t value) {
  database.run("INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2", name, value);
}

std::string read_property(Database& database, std::string_view name) {
  Rows rows = database.query("SELECT value FROM properties WHERE name = ?", name);
  return rows.next() ? rows.string(0) : "";
}

void write_property(Database& database, std::string_view name, std::string_view value) {
  database.run("INSERT OR REPLACE INTO properties VALUES (?, ?)", name, value);
}

}  // namespace outboxd
