#include "repair/mending.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "repair/index_comparison.hpp"
#include "schedule/scheduled.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/sealed_secrets.hpp"

namespace outboxd {
namespace {

using Holds = SummedTable::Holds;

/// Returns what the tables hold that cannot be trusted.
std::set<Holds> mend_tables(Database& database, std::set<std::string> harmed, Mended& mended) {
  std::set<Holds> doubtful;
  std::vector<const SummedTable*> broken;
  // The first block of the disk holds the sums, and a table that they vouch for.
  const bool sums_went_alone = harmed.contains("counters") && !harmed.contains("spares") &&
                               database.integer("SELECT 1 FROM spares WHERE name = 'properties'");
  for (const SummedTable& table : summed_tables()) {
    const TableSum sum = check_table_sum(database, table);
    const bool lost_rows = harmed.erase(table.name) > 0;
    if (sum == TableSum::broken || (sum == TableSum::absent && lost_rows)) broken.push_back(&table);
  }
  for (const SummedTable* table : broken) {
    if (sums_went_alone && check_table_sum(database, *table) == TableSum::absent) sum_by_spares(database, *table);
    if (restore_from_spares(database, *table)) {
      mended.add_mended(fmt::format("The table {} was damaged, and is mended from its spare copy", table->name));
      continue;
    }
    doubtful.insert(table->holds);
    if (table->holds == Holds::progress) {
      mended.add_mended(fmt::format("The table {} was damaged, so every retained event is owed again", table->name));
    } else {
      harmed.insert(table->name);
    }
  }
  // These have a reckoning of their own, or are made again.
  for (const char* table : {"outbox", "records", "counters", "spares", "index_entries", "lifetimes", "change_log"})
    harmed.erase(table);
  for (const std::string& table : harmed) {
    mended.add_lost(fmt::format("Rows of the table {} are lost or altered", table));
  }
  return doubtful;
}

/// Repeating deliveries is better than losing one.
void owe_everything_again(Database& database) {
  database.script(R"(
    DELETE FROM heads; DELETE FROM settled; DELETE FROM discarded_spans; DELETE FROM progress;
    INSERT INTO progress (destination, frontier) SELECT id, 1 FROM destinations;
  )");
}

/// Nothing goes to an address, or through a filter, that may have been altered.
void hold_destinations(Database& database) {
  database.script(R"(
    DELETE FROM filters WHERE NOT json_valid(filter);
    DELETE FROM destinations WHERE NOT json_valid(spec) OR id NOT IN (SELECT destination FROM filters);
  )");
  delete_broken_sealed(database);
  database.script(R"(
    INSERT OR IGNORE INTO progress (destination, frontier) SELECT id, 1 FROM destinations;
    INSERT OR REPLACE INTO notes
    SELECT id, 'paused', CAST('Its settings may have been damaged. Check them, and resume it' AS BLOB) FROM destinations
    WHERE spec ->> 'kind' IS NOT 'index';
    INSERT OR IGNORE INTO properties VALUES ('history', lower(hex(randomblob(16)))), ('source', 'salvaged');
  )");
}

void remove_orphans(Database& database) {
  for (const char* table :
       {"filters", "progress", "heads", "settled", "discarded_spans", "notes", "dead_letters", "backfills"}) {
    database.script(fmt::format("DELETE FROM {} WHERE destination NOT IN (SELECT id FROM destinations)", table));
  }
}

/// What the other steps rest on.
void mend_positions(Database& database) {
  const auto kept = [&](const char* name, std::int64_t most) {
    const auto value = database.integer("SELECT value FROM counters WHERE name = ?", std::string_view(name));
    return value && *value >= 0 && *value <= most ? value : std::nullopt;
  };
  const auto highest = [&](const char* query) { return database.integer(query, seq_max).value_or(0); };
  const std::int64_t last_seq =
      std::max({kept("last_seq", number(seq_max)).value_or(0), highest("SELECT max(seq) FROM outbox WHERE seq <= ?"),
                highest("SELECT max(to_seq) FROM jumps WHERE to_seq <= ?")});
  write_counter(database, "last_seq", last_seq);
  if (!kept("removed_through", last_seq)) write_counter(database, "removed_through", last_seq);
  if (!kept("pruned_through", last_seq)) {
    write_counter(database, "pruned_through", database.integer("SELECT min(seq) - 1 FROM outbox").value_or(last_seq));
  }
  const std::int64_t latest = std::min(highest("SELECT at FROM outbox WHERE seq <= ? ORDER BY seq DESC"), box_time_max);
  write_counter(database, "box_time", std::max(kept("box_time", box_time_max).value_or(0), latest));
}

void recount(Database& database, bool records_were_harmed, Mended& mended) {
  for (Rows rows = database.query(R"(
         SELECT substr(name, 9), value - (SELECT count(*) FROM records WHERE collection = substr(name, 9))
         FROM counters WHERE name GLOB 'records/*')");
       records_were_harmed && rows.next();) {
    if (rows.integer(1) <= 0) continue;
    mended.add_lost(
        fmt::format("{} has lost {}, ids and all", printable(rows.text(0)), counted(rows.integer(1), "record")));
  }
  database.script(R"(
    DELETE FROM counters WHERE name GLOB 'records/*';
    INSERT INTO counters SELECT 'records/' || collection, count(*) FROM records GROUP BY collection;
    INSERT OR REPLACE INTO counters SELECT 'events_bytes', coalesce(sum(bytes), 0) FROM outbox;
    UPDATE counters SET value = max(value, (SELECT coalesce(max(seq), 0) FROM records)) WHERE name = 'last_seq';
    UPDATE progress SET dead = (SELECT count(*) FROM dead_letters l WHERE l.destination = progress.destination);
  )");
}

}  // namespace

bool Mended::lost_something() const { return std::ranges::any_of(lines, &Damage::lost); }

Mended mend(Database& database, DamagedRows damaged_rows, WallTime now) {
  Mended mended{std::move(damaged_rows.known.lines)};
  const auto doubtful = mend_tables(database, damaged_rows.tables, mended);
  mended.settings_are_lost = doubtful.contains(Holds::settings);
  if (doubtful.contains(Holds::notes)) database.run("DELETE FROM notes WHERE key != 'paused'");
  mended.owes_again = doubtful.contains(Holds::progress);
  if (mended.owes_again) owe_everything_again(database);
  if (mended.settings_are_lost) hold_destinations(database);
  remove_orphans(database);
  for (Damage& loss : remove_damaged_scheduled(database)) mended.lines.push_back(std::move(loss));

  mend_positions(database);
  if (const Seq stored{read_counter(database, "last_seq")}; stored < damaged_rows.known.last_seq) {
    damaged_rows.holes.emplace_back(next(stored), damaged_rows.known.last_seq);
    write_counter(database, "last_seq", number(damaged_rows.known.last_seq));
  }
  const Seq last_lost = mend_entries(database, damaged_rows, mended);
  mend_records(database, damaged_rows, std::max(last_lost, Seq{read_counter(database, "pruned_through")}), mended);
  recount(database, damaged_rows.tables.contains("records"), mended);
  mend_indexes(database, mended);

  if (mended.lost_something() || !doubtful.empty()) write_counter(database, "queue_token", 0);
  if (mended.lines.empty()) mended.add_mended("The database's counters or spare copies were damaged, and are mended");
  for (Damage& line : mended.lines) {
    line.found_at = now;
    list_damage(database, line);
  }
  sum_tables_afresh(database);
  return mended;
}

}  // namespace outboxd
