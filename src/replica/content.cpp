#include "replica/content.hpp"

#include <fmt/core.h>

#include "store/checksums/table_sums.hpp"

namespace outboxd {

TableAccess::TableAccess(Database& database, CopiedTable copied)
    : table(std::move(copied)), checked(find_checked_table(table.name)) {
  const auto add = [](std::string& list, std::string_view column) {
    list += fmt::format(R"({}"{}")", list.empty() ? "" : ", ", column);
  };
  std::string columns;
  std::string key;
  for (const std::string& column : table.columns) add(columns, column);
  for (const int place : table.key_columns) add(key, table.columns[place]);
  if (table.has_rowids) {
    columns += ", rowid";
    key = "rowid";
  }
  const std::string values = placeholders(table.columns.size() + (table.has_rowids ? 1 : 0));
  const std::string given_key = placeholders(table.has_rowids ? 1 : table.key_columns.size());
  const std::string select = fmt::format(R"(SELECT {} FROM "{}")", columns, table.name);

  select_one = database.keep(fmt::format("{} WHERE ({}) = ({})", select, key, given_key));
  select_all = database.keep(fmt::format("{} ORDER BY {}", select, key));
  select_after = database.keep(fmt::format("{0} WHERE ({1}) > ({2}) ORDER BY {1}", select, key, given_key));
  put = database.keep(fmt::format(R"(INSERT OR REPLACE INTO "{}" ({}) VALUES ({}))", table.name, columns, values));
  remove = database.keep(fmt::format(R"(DELETE FROM "{}" WHERE ({}) = ({}))", table.name, key, given_key));
  clear = database.keep(fmt::format(R"(DELETE FROM "{}")", table.name));
}

std::vector<TableAccess> access_tables(Database& database, std::int64_t format) {
  std::vector<TableAccess> tables;
  for (const CopiedTable& table : copied_tables(format)) tables.emplace_back(database, table);
  return tables;
}

}  // namespace outboxd
