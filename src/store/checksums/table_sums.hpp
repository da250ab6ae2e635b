// Seals on the tables whose rows have no checksums. A seal is a sum over a table's rows that triggers keep true, so a
// row that changes or vanishes by any other way breaks it. The smallest tables also have a spare copy of each row.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sqlite/database.hpp"

namespace outboxd {

struct SealedTable {
  /// What it means if its rows cannot be trusted and no spare helps.
  enum class Holds { settings, progress, notes, other };

  const char* name;
  Holds holds;
  bool has_spares = false;
  /// The box acts on it from the start, so it is checked then.
  bool is_read_at_start = true;
};

std::span<const SealedTable> sealed_tables();

/// Has this connection keep the seals true from now on, and seals the tables that have none.
void keep_seals(Database& database);
/// For whoever changes sealed tables without that. The next start seals them as they are. It breaks the trail.
void forget_seals(Database& database);
/// Seals every table as it is now.
void seal_afresh(Database& database);

enum class Seal { whole, broken, absent };

/// Reads the whole table. A seal that is damaged itself is `absent`.
Seal check_seal(Database& database, const SealedTable& table);
bool spares_are_whole(Database& database, const SealedTable& table);
/// Takes the spares' word for what the table held, where its seal is lost. Does nothing for a table without them.
void seal_by_spares(Database& database, const SealedTable& table);
/// Fills the table from its spares, if they are whole. Foreign keys must be off.
bool restore_from_spares(Database& database, const SealedTable& table);

/// `?, ?, ?`
std::string placeholders(std::size_t count);

}  // namespace outboxd
