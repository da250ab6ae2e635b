// What proves each stored row. SQLite keeps no checksums, so nothing else would notice a bit that flips inside a value.
//
// A row holds its own checksum, or else has a *witness* in the table `spares`, which triggers keep true. A table with
// witnesses also has a *sum*. That tells of a row that has vanished, and whether the table or its witnesses are right.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sqlite/database.hpp"

namespace outboxd {

struct CheckedTable {
  /// What it means if its rows cannot be trusted and no spare helps. `reckoned` rows are mended from other tables.
  enum class Holds { settings, progress, notes, other, reckoned };
  enum class Witness {
    none,
    /// A copy of the row, which can mend it. For the smallest tables.
    spare,
    digest,
    /// Only the row's name, so that changing its value writes no other page.
    name,
  };

  const char* name;
  Holds holds;
  Witness witness = Witness::none;
  /// The box acts on it from the start, so it is checked then.
  bool is_read_at_start = true;
  /// Null unless each row holds a checksum.
  bool (*fits_checksum)(const Rows& row) = nullptr;

  bool is_summed() const { return witness != Witness::none; }
};

/// Every table but `spares`, which the sums prove, and `index_entries`, which the records do.
std::span<const CheckedTable> checked_tables();
/// Null for one that is not among them.
const CheckedTable* find_checked_table(std::string_view name);

/// Whether the row is as the box wrote it. `row` selects `*`, and then `more_columns` others.
bool is_sound(Database& database, const CheckedTable& table, const Rows& row, int more_columns = 0);
/// Otherwise reports the damage, and throws `data_damaged`.
void require_sound(Database& database, const CheckedTable& table, const Rows& row, int more_columns = 0);
/// The same for a summed table, all of which it reads.
void require_whole(Database& database, std::string_view table);

[[noreturn]] void fail_as_damaged(Database& database, const std::string& what);

}  // namespace outboxd
