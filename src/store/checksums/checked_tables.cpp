#include "store/checksums/checked_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/problem.hpp"
#include "store/checksums/rows.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/damage.hpp"
#include "store/tables/idempotency_keys.hpp"

namespace outboxd {
namespace {

using Holds = CheckedTable::Holds;
using Witness = CheckedTable::Witness;

template <typename Row>
bool reads_as_sound(const Rows& row) {
  return Row::read(row).is_sound();
}

/// One bit makes text of a digest, which has the same bytes and is no longer found.
bool is_sound_digest(const Rows& row) {
  return row.row().front().type == SqlValue::Type::blob && ends_with_its_checksum(row);
}

constexpr bool read_later = false;

constexpr auto tables = std::to_array<CheckedTable>({
    {"properties", Holds::settings, Witness::spare},
    {"destinations", Holds::settings, Witness::spare},
    {"filters", Holds::settings, Witness::spare},
    {"tokens", Holds::settings, Witness::spare},
    {"revoked_tokens", Holds::other, Witness::spare},
    {"collections", Holds::other, Witness::spare},
    {"record_indexes", Holds::other, Witness::spare},
    {"expiries", Holds::other, Witness::spare},
    {"erasures", Holds::other, Witness::spare},
    {"periods", Holds::other, Witness::spare},
    {"jumps", Holds::other, Witness::spare},
    {"pruned_collections", Holds::other, Witness::spare},
    {"report_cuts", Holds::other, Witness::spare},
    {"peers", Holds::other, Witness::spare},
    {"peer_collections", Holds::other, Witness::spare},
    {"sources", Holds::other, Witness::spare},
    {"progress", Holds::progress, Witness::spare},
    {"heads", Holds::progress, Witness::digest},
    {"settled", Holds::progress, Witness::digest},
    {"discarded_spans", Holds::progress, Witness::digest},
    {"notes", Holds::notes, Witness::digest},
    {"backfills", Holds::other, Witness::spare},
    {"mirrors", Holds::other, Witness::spare},
    {"deleted_destinations", Holds::other, Witness::spare},
    {"alerts", Holds::other, Witness::spare},
    {"damage", Holds::other, Witness::spare},
    {"replica_state", Holds::other, Witness::spare},
    {"dead_letters", Holds::other, Witness::digest, read_later},
    {"scheduled", Holds::other, Witness::digest, read_later},
    {"erased", Holds::other, Witness::digest, read_later},
    {"failed_messages", Holds::other, Witness::digest, read_later},
    {"sums", Holds::reckoned, Witness::none, true, is_sound_sum},
    {"counters", Holds::reckoned, Witness::name, true, reads_as_sound<CounterRow>},
    // Any write may change these, and a witness would cost it another page.
    {"records", Holds::reckoned, Witness::none, read_later, reads_as_sound<RecordRow>},
    {"outbox", Holds::reckoned, Witness::none, read_later, reads_as_sound<EntryRow>},
    {"idempotency_keys", Holds::other, Witness::none, read_later, is_sound_key},
    {"seen_messages", Holds::other, Witness::none, read_later, is_sound_digest},
    {"lifetimes", Holds::reckoned, Witness::none, read_later, ends_with_its_checksum},
    {"change_log", Holds::reckoned, Witness::none, read_later, ends_with_its_checksum},
});

}  // namespace

std::span<const CheckedTable> checked_tables() { return tables; }

const CheckedTable* find_checked_table(std::string_view name) {
  const auto* found = std::ranges::find_if(tables, [&](const CheckedTable& table) { return table.name == name; });
  return found == tables.end() ? nullptr : found;
}

bool is_sound(Database& database, const CheckedTable& table, const Rows& row, int more_columns) {
  if (table.fits_checksum != nullptr) return table.fits_checksum(row);
  SqlRow values = row.row();
  values.resize(values.size() - static_cast<std::size_t>(more_columns));
  return has_witness(database, table, values);
}

void require_sound(Database& database, const CheckedTable& table, const Rows& row, int more_columns) {
  if (is_sound(database, table, row, more_columns)) return;
  fail_as_damaged(database, fmt::format("A row of the table {} fails its checksum", table.name));
}

void require_whole(Database& database, std::string_view table) {
  if (check_table_sum(database, *find_checked_table(table)) != TableSum::broken) return;
  fail_as_damaged(database, fmt::format("The table {} fails its checksum", table));
}

void fail_as_damaged(Database& database, const std::string& what) {
  database.report_damage(what);
  throw Problem(code::data_damaged, what, "The box is looking into it. GET /v1/damage lists what is damaged.");
}

}  // namespace outboxd
