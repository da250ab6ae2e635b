// Mends each counter from the rest of its row, or else from the rows that it counts.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "repair/mending.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/sequences.hpp"
#include "store/tables/tail.hpp"

namespace outboxd {
namespace {

/// Patterns of the counters that a repair works out again, or that the box does as well without.
constexpr auto dispensable = std::to_array<std::string_view>({
    "last_seq",
    "tail_through",
    "box_time",
    "events_bytes",
    "last_event_time",
    "pruned_through",
    "removed_through",
    "queue_token",
    "journal_through",
    "catalog_revision",
    "change_log_from",
    "backup_downloaded_at",
    "history_lost_until",
    "scrub/*",
    "erasures_*",
    "erased_copy/*",
});

/// By name. Empty for one that is known to have been there, and cannot be proved.
using Counters = std::map<std::string, std::optional<std::int64_t>>;

Counters prove_counters(Database& database, const CheckedTable& table, Mended& mended) {
  const bool names_are_sound = check_table_sum(database, table) == TableSum::whole;
  Counters counters;
  if (!names_are_sound) {
    for (const SqlRow& witness : read_spares(database, table)) {
      if (witness.size() == 1) counters[witness.front().bytes];
    }
  }
  std::vector<CounterRow> unsound;
  for (Rows rows = database.query("SELECT * FROM counters"); rows.next();) {
    const CounterRow row = CounterRow::read(rows);
    if (!row.is_sound()) unsound.push_back(row);
    if (row.is_sound()) counters[row.name] = std::max(counters[row.name], std::optional(row.value));
    // A count of records has no witness, and the recount that follows makes it again.
    if (row.proven_as(row.name) || (names_are_sound && !row.name.starts_with("records/"))) counters[row.name];
  }
  for (auto& [name, value] : counters) {
    if (value) continue;
    for (const CounterRow& row : unsound) {
      if (const auto proven = row.proven_as(name)) value = proven;
      // Only the checksum is damaged, unless zeros have covered all three.
      if (!value && row.name == name && row.value == row.spare && row.checksum != 0) value = row.value;
    }
    if (value) mended.add_mended(fmt::format("The counter {} was damaged, and is mended", printable(name)));
  }
  return counters;
}

std::int64_t leap_past_ids(Database& database, const std::string& collection) {
  const auto highest = database.integer(R"(
    SELECT max(CAST(id AS INTEGER)) FROM (
      SELECT id FROM records WHERE collection = ?1
      UNION ALL SELECT substr(subject, length(?1) + 2) FROM outbox
                WHERE about_record AND substr(subject, 1, length(?1) + 1) = ?1 || '/')
    WHERE length(id) = 10 AND id NOT GLOB '*[^0-9]*')",
                                        collection);
  return past_lost_sequence(database, collection, highest.value_or(0));
}

std::optional<Entry> latest_sound_entry(Database& database) {
  for (Rows rows = database.query("SELECT * FROM outbox ORDER BY seq DESC"); rows.next();) {
    if (EntryRow row = EntryRow::read(rows); row.is_sound()) return std::move(row.entry);
  }
  return std::nullopt;
}

/// What the other steps rest on.
void mend_positions(Database& database) {
  const auto kept = [&](const char* name, std::int64_t most) {
    const auto value = find_counter(database, name);
    return value && *value >= 0 && *value <= most ? value : std::nullopt;
  };
  const auto stored_last = kept("last_seq", number(seq_max));
  const Entry latest = latest_sound_entry(database).value_or(Entry());
  // The seq of a row that is not sound may be what is damaged.
  const Seq believed = stored_last ? latest.seq : seq_max;
  const std::int64_t last_seq =
      std::max({stored_last.value_or(kept("removed_through", number(seq_max)).value_or(0)),
                database.integer("SELECT max(seq) FROM outbox WHERE seq <= ?", believed).value_or(0),
                database.integer("SELECT max(to_seq) FROM jumps WHERE to_seq <= ?", seq_max).value_or(0)});
  write_counter(database, "last_seq", last_seq);
  if (!kept("removed_through", last_seq)) write_counter(database, "removed_through", last_seq);
  if (!kept("pruned_through", last_seq)) {
    // Pruning passes over what is owed, so it may have reached as far as the last gap.
    const auto last_missing = database.integer(R"(
      SELECT seq - 1 FROM outbox AS entry
      WHERE seq <= ?1 AND EXISTS (SELECT 1 FROM outbox WHERE seq = ?1)
                      AND NOT EXISTS (SELECT 1 FROM outbox WHERE seq = entry.seq - 1)
      ORDER BY seq DESC LIMIT 1)",
                                               last_seq);
    write_counter(database, "pruned_through",
                  std::min(last_missing.value_or(last_seq), read_counter(database, "removed_through")));
  }
  // Too early a time only keeps things for longer.
  write_counter(database, "box_time",
                std::max(kept("box_time", box_time_max).value_or(0), std::min(millis(latest.at), box_time_max)));
}

/// Entries at its end may be lost, so `last_seq` passes each seq that anything else knows of.
void count_damaged_tail(Database& database, DamagedRows& damaged_rows) {
  const Seq through{find_counter(database, "tail_through").value_or(0)};
  if (through == Seq{}) return;
  count_tail(database, Tail::Damaged::is_left_out);
  Seq last{database.integer("SELECT max(seq) FROM records WHERE seq <= ?", through).value_or(0)};
  for (const EntryRow& row : damaged_rows.entries)
    last = std::max(last, row.entry.seq <= through ? row.entry.seq : last);
  if (!damaged_rows.holes.empty() && damaged_rows.holes.back().second == through) {
    const Seq known = damaged_rows.known.last_seq;
    if (known == Seq{}) damaged_rows.guessed_end = through;
    last = damaged_rows.holes.back().second = known == Seq{} ? through : std::min(through, known);
  }
  if (const auto counted = find_counter(database, "last_seq"); counted && last > Seq{*counted}) {
    write_counter(database, "last_seq", number(last));
  }
}

}  // namespace

bool mend_counters(Database& database, DamagedRows& damaged_rows, Mended& mended) {
  const CheckedTable& table = *find_checked_table("counters");
  const Counters counters = prove_counters(database, table, mended);
  empty_table(database, table.name);
  for (const auto& counter : counters) {
    const std::string& name = counter.first;
    if (counter.second) {
      write_counter(database, name, *counter.second);
    } else if (const auto collection = collection_of_counter(name)) {
      const std::int64_t next = leap_past_ids(database, *collection);
      write_counter(database, name, next);
      const std::string what =
          collection == Sequences::others ? "The start of new sequences" : "The sequence of " + printable(*collection);
      mended.lines.push_back({fmt::format("{} is lost, and goes on from {}", what, next), true});
    } else if (name == "withdraws_at_start" || name == "indexes_unproved") {
      // What these ask for does no harm if it was done already.
      write_counter(database, name, 1);
    } else if (std::ranges::none_of(dispensable, [&](auto pattern) { return matches_pattern(pattern, name); })) {
      mended.lines.push_back({fmt::format("The counter {} is lost", printable(name)), true});
    }
  }
  count_damaged_tail(database, damaged_rows);
  mend_positions(database);
  sum_table_afresh(database, table);
  return std::ranges::all_of(counters, [](const auto& counter) { return counter.second.has_value(); });
}

}  // namespace outboxd
