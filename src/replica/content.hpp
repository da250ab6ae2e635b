// What an object holds before it is compressed: the database's format and page size, and then orders. Each order is
// its kind, a table's place, and packed values. A row comes whole, as it was when the object was read, so an order may
// be repeated, and the last one for a key decides.
#pragma once

#include <string>

#include "base/units.hpp"
#include "store/change_log.hpp"
#include "store/checksums/checked_tables.hpp"

namespace outboxd {

enum class RowOrder {
  /// Every column, and then the rowid if the table has them.
  put = 1,
  /// The key.
  remove = 2,
  /// Empties the table.
  clear = 3,
};

/// Far more than a box writes: an object ends with the row that passes a few MiB.
inline constexpr std::size_t content_bytes_max = 128 * mib;

/// The statements that copy one table's rows. They last as long as the connection.
struct TableAccess {
  TableAccess(Database& database, CopiedTable copied);

  CopiedTable table;
  /// Null for SQLite's own.
  const CheckedTable* checked;
  const char* select_one;
  /// These two go by key.
  const char* select_all;
  const char* select_after;
  const char* put;
  const char* remove;
  const char* clear;
};

std::vector<TableAccess> access_tables(Database& database, std::int64_t format);

}  // namespace outboxd
