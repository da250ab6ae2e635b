#include "repair/mending.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "repair/index_comparison.hpp"
#include "schedule/scheduled.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/idempotency_keys.hpp"
#include "store/tables/sealed_secrets.hpp"
#include "store/tables/sequences.hpp"
#include "store/tables/sources.hpp"

namespace outboxd {
namespace {

using Holds = CheckedTable::Holds;

/// The columns named in `key` of each row that is not sound.
std::vector<SqlRow> keys_of_unsound(Database& database, std::string_view name, const char* key, int key_columns = 1) {
  const CheckedTable& table = *find_checked_table(name);
  std::vector<SqlRow> keys;
  for (Rows rows = database.query(database.keep(fmt::format("SELECT *, {} FROM {}", key, name))); rows.next();) {
    if (is_sound(database, table, rows, key_columns)) continue;
    const SqlRow row = rows.row();
    keys.emplace_back(row.end() - key_columns, row.end());
  }
  return keys;
}

/// The letter still pins its event and can be redriven, but no altered word of it is shown or given to a sink.
void blank_damaged_dead_letters(Database& database) {
  if (!witnesses_are_whole(database, *find_checked_table("dead_letters"))) return;
  for (const SqlRow& id : keys_of_unsound(database, "dead_letters", "id")) {
    database.run(
        "UPDATE dead_letters SET last_error = 'This dead letter was damaged on the disk', sink_state = x'', "
        "superseded = 0 WHERE id = ?",
        id);
  }
}

/// A retry must not make a record of an altered message. Its sender may send it again.
void remove_damaged_messages(Database& database) {
  if (!witnesses_are_whole(database, *find_checked_table("failed_messages"))) return;
  for (const SqlRow& id : keys_of_unsound(database, "failed_messages", "id")) {
    database.run("DELETE FROM seen_messages WHERE digest = (SELECT digest FROM failed_messages WHERE id = ?)", id);
    database.run("DELETE FROM failed_messages WHERE id = ?", id);
  }
}

/// Returns what the tables hold that cannot be trusted.
std::set<Holds> mend_tables(Database& database, std::set<std::string> harmed, Mended& mended) {
  std::set<Holds> doubtful;
  std::vector<const CheckedTable*> broken;
  const bool sums_went_alone = (harmed.contains("sums") || harmed.contains("counters")) && !harmed.contains("spares") &&
                               database.integer("SELECT 1 FROM spares WHERE name = 'properties'");
  for (const CheckedTable& table : checked_tables()) {
    if (table.holds == Holds::reckoned) harmed.erase(table.name);
    if (table.holds == Holds::reckoned || !table.is_summed()) continue;
    const TableSum sum = check_table_sum(database, table);
    const bool lost_rows = harmed.erase(table.name) > 0;
    if (sum == TableSum::broken || (sum == TableSum::absent && lost_rows)) broken.push_back(&table);
  }
  for (const CheckedTable* table : broken) {
    if (sums_went_alone && check_table_sum(database, *table) == TableSum::absent) sum_by_spares(database, *table);
    if (restore_from_spares(database, *table)) {
      mended.add_mended(fmt::format("The table {} was damaged, and is mended from its spare copy", table->name));
      continue;
    }
    if (std::string_view(table->name) == "dead_letters") blank_damaged_dead_letters(database);
    if (std::string_view(table->name) == "scheduled") forget_alarms(database);
    if (std::string_view(table->name) == "failed_messages") remove_damaged_messages(database);
    if (std::string_view(table->name) == "sources") {
      pause_sources(database, "Its settings may have been damaged. Check them, and resume it");
    }
    doubtful.insert(table->holds);
    if (table->holds == Holds::progress) {
      mended.add_mended(fmt::format("The table {} was damaged, so every retained event is owed again", table->name));
    } else {
      harmed.insert(table->name);
    }
  }
  // These are made again.
  for (const char* table : {"spares", "index_entries"}) harmed.erase(table);
  for (const std::string& table : harmed) {
    mended.add_lost(fmt::format("Rows of the table {} are lost or altered", table));
  }
  return doubtful;
}

/// Repeating deliveries is better than losing one.
void owe_everything_again(Database& database, Mended& mended) {
  // The change that made a delay drop a delivery may have been pruned since.
  if (database.integer("SELECT 1 FROM filters WHERE iif(json_valid(filter), filter ->> 'delay', NULL) != '0s'")) {
    mended.add_lost("What delays had dropped is forgotten, so some of those events may be sent after all");
  }
  for (const char* table : {"heads", "settled", "discarded_spans", "progress"}) empty_table(database, table);
  database.run("INSERT INTO progress (destination, frontier) SELECT id, 1 FROM destinations");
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
  for (const char* table : {"filters", "progress", "heads", "settled", "discarded_spans", "notes", "dead_letters",
                            "backfills", "mirrors"}) {
    database.script(fmt::format("DELETE FROM {} WHERE destination NOT IN (SELECT id FROM destinations)", table));
  }
  database.run("DELETE FROM failed_messages WHERE source NOT IN (SELECT name FROM sources)");
}

/// Each is made again from its record, or has been kept for nothing.
void remove_damaged_bookkeeping(Database& database) {
  for (const SqlRow& key : keys_of_unsound(database, "lifetimes", "expiry, record_id", 2)) {
    database.run("DELETE FROM lifetimes WHERE expiry = ? AND record_id = ?", key);
  }
  // Every repair breaks the change log.
  if (!keys_of_unsound(database, "change_log", "position").empty()) empty_table(database, "change_log");
}

void blank_damaged_replies(Database& database, Mended& mended) {
  const Instant now{Duration(read_counter(database, "box_time"))};
  const std::vector<SqlRow> rowids = keys_of_unsound(database, "idempotency_keys", "rowid");
  for (const SqlRow& rowid : rowids) {
    std::optional<KeyedReply> reply;
    if (Rows rows = database.query("SELECT * FROM idempotency_keys WHERE rowid = ?", rowid); rows.next()) {
      reply = KeyedReply::read(rows, now);
    }
    if (reply) rewrite_reply(database, rowid.front().number, *reply);
  }
  if (rowids.empty()) return;
  mended.lines.push_back(
      {fmt::format("What was kept for {} is lost", counted(std::ssize(rowids), "idempotency key")), true});
}

void remove_damaged_digests(Database& database, Mended& mended) {
  const std::vector<SqlRow> digests = keys_of_unsound(database, "seen_messages", "digest");
  for (const SqlRow& digest : digests) database.run("DELETE FROM seen_messages WHERE digest = ?", digest);
  if (digests.empty()) return;
  mended.lines.push_back(
      {fmt::format("A repeat of {} to a source may be stored again", counted(std::ssize(digests), "message")), true});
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
  database.run("DELETE FROM counters WHERE name GLOB 'records/*'");
  std::map<std::string, std::int64_t> counts;
  for (Rows rows = database.query(R"(
         SELECT 'records/' || collection, count(*) FROM records GROUP BY collection
         UNION ALL SELECT 'events_bytes', coalesce(sum(bytes), 0) FROM outbox
         UNION ALL SELECT 'last_seq', max(?, coalesce(max(seq), 0)) FROM records)",
                                  read_counter(database, "last_seq"));
       rows.next();) {
    counts[rows.string(0)] = rows.integer(1);
  }
  for (const auto& [name, count] : counts) write_counter(database, name, count);
  database.run(
      "UPDATE progress SET dead = (SELECT count(*) FROM dead_letters l WHERE l.destination = progress.destination)");
}

}  // namespace

bool Mended::lost_something() const { return std::ranges::any_of(lines, &Damage::lost); }

Mended mend(Database& database, DamagedRows damaged_rows, WallTime now) {
  Mended mended{std::move(damaged_rows.known.lines)};
  const bool counters_are_proven = mend_counters(database, damaged_rows, mended);
  const auto doubtful = mend_tables(database, damaged_rows.tables, mended);
  mended.settings_are_lost = doubtful.contains(Holds::settings);
  if (doubtful.contains(Holds::notes)) database.run("DELETE FROM notes WHERE key != 'paused'");
  if (doubtful.contains(Holds::progress)) owe_everything_again(database, mended);
  const auto& token = damaged_rows.known.queue_token;
  mended.owes_again = doubtful.contains(Holds::progress) || (token && *token != read_counter(database, "queue_token"));
  if (mended.settings_are_lost) hold_destinations(database);
  remove_orphans(database);
  for (Damage& loss : remove_damaged_scheduled(database)) mended.lines.push_back(std::move(loss));
  remove_damaged_bookkeeping(database);
  blank_damaged_replies(database, mended);
  remove_damaged_digests(database, mended);

  if (const Seq stored{read_counter(database, "last_seq")}; stored < damaged_rows.known.last_seq) {
    damaged_rows.holes.emplace_back(next(stored), damaged_rows.known.last_seq);
    write_counter(database, "last_seq", number(damaged_rows.known.last_seq));
    skip_lost_ids(database);
  }
  const Seq last_lost = mend_entries(database, damaged_rows, mended);
  mend_records(database, damaged_rows, std::max(last_lost, Seq{read_counter(database, "pruned_through")}), mended);
  recount(database, damaged_rows.tables.contains("records"), mended);
  mend_indexes(database, mended);

  if (mended.lost_something() || !doubtful.empty() || !counters_are_proven || damaged_rows.are_salvaged) {
    write_counter(database, "queue_token", 0);
  }
  if (mended.lines.empty())
    mended.add_mended("The database's counts, sums or spare copies were damaged, and are mended");
  for (Damage& line : mended.lines) {
    line.found_at = now;
    list_damage(database, line);
  }
  sum_tables_afresh(database);
  return mended;
}

}  // namespace outboxd
