// The sums and witnesses of the tables that have them. Triggers keep both true, so a row that changes or vanishes by
// any other way breaks its table's sum.
#pragma once

#include <string>
#include <vector>

#include "store/checksums/checked_tables.hpp"

namespace outboxd {

/// Has this connection keep the sums true from now on. If they were forgotten, it first sums the tables as they are.
void keep_table_sums(Database& database);
/// For whoever changes summed tables without that. It breaks the change log.
void forget_table_sums(Database& database);
bool are_table_sums_forgotten(Database& database);
/// Sums the table, or every table, as it is now.
void sum_table_afresh(Database& database, const CheckedTable& table);
void sum_tables_afresh(Database& database);

enum class TableSum { whole, broken, absent };

/// Reads the whole table. A sum that is damaged itself is `absent`, and so is that of a table without witnesses.
TableSum check_table_sum(Database& database, const CheckedTable& table);
/// For a row of `sums`.
bool is_sound_sum(const Rows& row);

bool has_witness(Database& database, const CheckedTable& table, const SqlRow& row);
bool witnesses_are_whole(Database& database, const CheckedTable& table);
/// The rows or names that witness a table, whole or not.
std::vector<SqlRow> read_spares(Database& database, const CheckedTable& table);
/// Takes the spares' word for what the table held, where its sum is lost. Does nothing for a table without them.
void sum_by_spares(Database& database, const CheckedTable& table);
/// Fills the table from its spares, if it has whole ones. Foreign keys must be off.
bool restore_from_spares(Database& database, const CheckedTable& table);

/// Removes even a row whose damaged key has put it out of order.
void empty_table(Database& database, std::string_view table);
/// `?, ?, ?`
std::string placeholders(std::size_t count);

}  // namespace outboxd
