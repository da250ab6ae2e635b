// Sums of the tables whose rows have no checksums. A *table sum* is a sum over a table's rows that triggers keep true,
// so a row that changes or vanishes by any other way breaks it. The smallest tables also have a spare copy of each row.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sqlite/database.hpp"

namespace outboxd {

struct SummedTable {
  /// What it means if its rows cannot be trusted and no spare helps.
  enum class Holds { settings, progress, notes, other };

  const char* name;
  Holds holds;
  bool has_spares = false;
  /// The box acts on it from the start, so it is checked then.
  bool is_read_at_start = true;
};

std::span<const SummedTable> summed_tables();

/// Has this connection keep the sums true from now on, and sums the tables that have none.
void keep_table_sums(Database& database);
/// For whoever changes summed tables without that. The next start sums them as they are. It breaks the change log.
void forget_table_sums(Database& database);
/// Sums the table, or every table, as it is now.
void sum_table_afresh(Database& database, const SummedTable& table);
void sum_tables_afresh(Database& database);

enum class TableSum { whole, broken, absent };

/// Reads the whole table. A sum that is damaged itself is `absent`.
TableSum check_table_sum(Database& database, const SummedTable& table);
bool spares_are_whole(Database& database, const SummedTable& table);
/// Takes the spares' word for what the table held, where its sum is lost. Does nothing for a table without them.
void sum_by_spares(Database& database, const SummedTable& table);
/// Fills the table from its spares, if they are whole. Foreign keys must be off.
bool restore_from_spares(Database& database, const SummedTable& table);

/// `?, ?, ?`
std::string placeholders(std::size_t count);

}  // namespace outboxd
