#include "store/tables/outbox.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "model/every_mirror.hpp"
#include "model/type_list.hpp"
#include "store/checksums/checked_tables.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/damage.hpp"
#include "store/tables/jumps.hpp"

namespace outboxd {
namespace {

constexpr int feed_rows_max = 10'000;
constexpr int pruned_collections_max = 1000;
constexpr const char* how_to_start_over =
    "Read the records afresh, and follow the feed from the seq in the header Follow-After of the first reply.";

/// A gap in seq as wide as this is a jump.
constexpr std::int64_t seq_jump_min = std::int64_t{1} << 31;

Entry checked(Database& database, EntryRow row) {
  if (row.is_sound()) return std::move(row.entry);
  const std::string what = fmt::format("Event {} fails its checksum", number(row.entry.seq));
  auto mended = row.mended(database);
  if (!mended) fail_as_damaged(database, what);
  database.report_damage(what);
  return std::move(*mended);
}

Entry entry_at(Database& database, const Rows& rows) {
  Entry entry = checked(database, EntryRow::read(rows));
  if (entry.event.seq == entry.seq) return entry;
  auto original = EntryRow::find(database, entry.event.seq);
  if (!original) fail_as_damaged(database, fmt::format("Event {} is missing", number(entry.event.seq)));
  entry.event = checked(database, std::move(*original)).event;
  return entry;
}

/// The row of `pruned_collections` for the changes that made no event in the feed.
std::string silent_row(const std::string& collection) { return collection + "/silent"; }

Seq last_pruned_of(Database& database, const std::vector<std::string>& collections) {
  std::int64_t last = 0;
  for (const std::string& collection : collections) {
    const auto own =
        database.integer("SELECT max(through_seq) FROM pruned_collections WHERE collection IN (?, '*')", collection);
    last = std::max(last, own.value_or(0));
  }
  return Seq{last};
}

void note_pruned_collections(Database& database, const std::map<std::string, Seq>& last_pruned) {
  const auto raise = [&](std::string_view collection, Seq seq) {
    database.run(
        "INSERT INTO pruned_collections VALUES (?1, ?2) ON CONFLICT DO UPDATE SET through_seq = max(through_seq, ?2)",
        collection, seq);
  };
  for (const auto& [collection, seq] : last_pruned) raise(collection, seq);
  const auto too_old = database.integer(
      "SELECT through_seq FROM pruned_collections WHERE collection != '*' ORDER BY 1 DESC LIMIT 1 OFFSET ?",
      pruned_collections_max);
  if (!too_old) return;
  database.run("DELETE FROM pruned_collections WHERE through_seq <= ?", *too_old);
  raise("*", Seq{*too_old});
}

}  // namespace

void scan_entries(Database& database, Seq after, const std::function<bool(Entry)>& visit) {
  for (;;) {
    // Seeking past `after` would read its page, which may be the damaged one.
    Rows rows = database.query("SELECT * FROM outbox WHERE seq >= ? + 1 ORDER BY seq", after);
    for (;;) {
      std::optional<Entry> entry;
      try {
        if (!rows.next()) return;
        entry = entry_at(database, rows);
      } catch (const Problem&) {
        // Where there is no room to repair the outbox, what cannot be read is listed as lost and left in it.
        const auto last = database.integer(
            "SELECT last_seq FROM damage WHERE damaged AND first_seq <= ?1 + 1 AND last_seq > ?1", after);
        if (!last) throw;
        after = Seq{*last};
        break;
      }
      after = entry->seq;
      if (!visit(std::move(*entry))) return;
    }
  }
}

std::optional<std::pair<Seq, Seq>> missing_between(Seq before, Seq after, Seq removed_through) {
  const Seq first = next(std::max(before, removed_through));
  if (first >= after || number(after) - number(first) >= seq_jump_min) return std::nullopt;
  return std::pair(first, previous(after));
}

void scan_every_entry(Database& database, Seq after, Seq last, const std::function<bool(Entry)>& visit) {
  // While this statement is open, the entries come from the same snapshot.
  Rows counters = database.query("SELECT (SELECT value FROM counters WHERE name = 'removed_through')");
  counters.next();
  const auto move_to = [&](Seq seq) {
    if (seq <= after) fail_as_damaged(database, fmt::format("Event {} is out of its place", number(seq)));
    if (const auto missing = missing_between(after, seq, Seq{counters.integer(0)})) {
      fail_as_damaged(database, fmt::format("Event {} is missing", number(missing->first)));
    }
    after = seq;
  };
  bool wants_more = true;
  scan_entries(database, after, [&](Entry entry) {
    move_to(entry.seq);
    return wants_more = visit(std::move(entry));
  });
  if (wants_more && last > after) move_to(next(std::min(last, seq_max)));
}

std::optional<Entry> find_entry(Database& database, Seq seq) {
  Rows rows = database.query("SELECT * FROM outbox WHERE seq = ?", seq);
  return rows.next() ? std::optional(entry_at(database, rows)) : std::nullopt;
}

bool has_entry(Database& database, Seq seq) {
  return database.integer("SELECT 1 FROM outbox WHERE seq = ?", seq).has_value();
}

std::vector<std::pair<DestinationId, Seq>> entries_that_repeat(Database& database, Seq event) {
  std::vector<std::pair<DestinationId, Seq>> entries;
  Rows rows = database.query("SELECT target, seq FROM outbox WHERE ref = ? ORDER BY seq", event);
  while (rows.next()) entries.emplace_back(DestinationId{rows.integer(0)}, Seq{rows.integer(1)});
  return entries;
}

std::vector<Seq> snapshots_of(Database& database, const std::string& subject, Seq after) {
  std::vector<Seq> snapshots;
  Rows rows = database.query(R"(
    SELECT max(seq) FROM outbox INDEXED BY outbox_snapshots
    WHERE subject = ? AND target IS NOT NULL AND ref IS NULL AND seq > ? GROUP BY target)",
                             subject, after);
  while (rows.next()) snapshots.push_back(Seq{rows.integer(0)});
  return snapshots;
}

std::optional<Seq> first_seq_since(Database& database, WallTime time) {
  const auto seq = database.integer("SELECT seq FROM outbox WHERE timestamp >= ? ORDER BY seq LIMIT 1", time);
  // A damaged time moves the bound either onto its own entry, or just past it.
  const Seq bound{seq.value_or(number(seq_max))};
  const Seq before{database.integer("SELECT max(seq) FROM outbox WHERE seq < ?", bound).value_or(0)};
  if (!are_sound_entries(database, {before, bound})) fail_as_damaged(database, "The time of an event is damaged");
  return seq ? std::optional(bound) : std::nullopt;
}

std::int64_t count_entries_after(Database& database, Seq after) {
  return database.integer("SELECT count(*) FROM outbox WHERE seq > ?", after).value_or(0);
}

std::optional<Instant> time_of_entry_after(Database& database, Seq after) {
  Rows rows = database.query("SELECT * FROM outbox WHERE seq > ? ORDER BY seq LIMIT 1", after);
  if (!rows.next()) return std::nullopt;
  const EntryRow row = EntryRow::read(rows);
  if (row.is_sound()) return row.entry.at;
  database.report_damage(fmt::format("Event {} fails its checksum", number(row.entry.seq)));
  return row.mended(database).value_or(row.entry).at;
}

bool are_sound_entries(Database& database, const std::vector<Seq>& seqs) {
  return std::ranges::all_of(seqs, [&](Seq seq) {
    const auto row = EntryRow::find(database, seq);
    if (!row || row->is_sound()) return true;
    database.report_damage(fmt::format("Event {} fails its checksum", number(seq)));
    return false;
  });
}

bool scan_feed(Database& database, FeedQuery& query, bool must_be_whole,
               const std::function<bool(Seq, std::string_view body)>& visit) {
  // While this statement is open, the rows below come from the same snapshot.
  Rows snapshot = database.query("SELECT count(*) FROM sums");
  snapshot.next();
  if (!is_in_history(database, query.after)) {
    throw Problem(
        code::history_changed,
        fmt::format("The history has changed, as by a restore, and seq {} is no part of it", number(query.after)),
        how_to_start_over);
  }
  if (const Seq of_all{read_counter(database, "pruned_through")}; must_be_whole && of_all > query.after) {
    const Seq last = query.collections ? last_pruned_of(database, *query.collections) : of_all;
    if (last > query.after) {
      throw Problem(code::events_pruned, fmt::format("Events up to seq {} have been pruned", number(last)),
                    how_to_start_over);
    }
  }
  Rows rows = database.query(
      query.descending
          ? "SELECT seq, target, type, subject, about_record FROM outbox WHERE seq > ? AND seq < ? ORDER BY seq DESC"
          : "SELECT seq, target, type, subject, about_record FROM outbox WHERE seq > ? AND seq < ? ORDER BY seq",
      query.after, query.before);
  for (int read = 0; read < feed_rows_max; ++read) {
    if (!rows.next()) return false;
    const Seq seq{rows.integer(0)};
    const bool is_public = rows.is_null(1);
    const auto type = [&] { return whole_type(rows.text(2), rows.text(3), rows.integer(4) != 0); };
    const bool wanted = (is_public || (query.with_backfills && type().ends_with(".snapshot"))) &&
                        (!query.type || is_among_types(*query.type, type())) &&
                        (!query.subject || (!rows.is_null(3) && *query.subject == rows.text(3))) &&
                        (!query.collections ||
                         (rows.integer(4) != 0 &&
                          std::ranges::count(*query.collections, RecordKey::of_subject(rows.text(3)).collection) > 0));
    if (wanted) {
      auto row = EntryRow::find(database, seq);
      if (!row) fail_as_damaged(database, fmt::format("Event {} is out of its place", number(seq)));
      Event event = checked(database, std::move(*row)).event;
      if (query.shows_change) event.show_change();
      // A mirror's snapshot holds no data: it only has the record looked at again.
      if ((is_public || !event.data().is(JsonType::null)) && !visit(seq, event.body)) return false;
    }
    (query.descending ? query.before : query.after) = seq;
  }
  return true;
}

Seq last_pruned_change(Database& database, const std::vector<std::string>& collections) {
  std::vector<std::string> rows = collections;
  for (const std::string& collection : collections) rows.push_back(silent_row(collection));
  return last_pruned_of(database, rows);
}

std::vector<PruneCandidate> prune_candidates(Database& database, Seq after, Seq through, int limit) {
  std::vector<PruneCandidate> candidates;
  Rows rows = database.query(R"(
    SELECT seq, at, bytes, EXISTS (SELECT 1 FROM dead_letters WHERE event_seq = o.seq)
                           OR EXISTS (SELECT 1 FROM outbox WHERE ref = o.seq)
    FROM outbox o WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?)",
                             after, through, limit);
  while (rows.next()) {
    candidates.push_back({Seq{rows.integer(0)}, rows.instant(1), rows.integer(2), rows.integer(3) != 0});
  }
  return candidates;
}

std::vector<Seq> prune_entries(Transaction& transaction, const std::vector<Seq>& seqs) {
  Database& database = transaction.database();
  std::vector<Seq> pruned;
  std::string list;
  std::map<std::string, Seq> last_of_collection;
  std::int64_t pruned_through = read_counter(database, "pruned_through");
  for (const Seq seq : seqs) {
    Rows rows = database.query(R"(
      SELECT bytes, target, about_record, subject FROM outbox
      WHERE seq = ?1 AND NOT EXISTS (SELECT 1 FROM dead_letters WHERE event_seq = ?1)
                     AND NOT EXISTS (SELECT 1 FROM outbox WHERE ref = ?1))",
                               seq);
    if (!rows.next()) continue;
    transaction.count_pruned(rows.integer(0));
    if (rows.is_null(1)) pruned_through = std::max(pruned_through, number(seq));
    const bool is_silent = !rows.is_null(1) && DestinationId{rows.integer(1)} == every_mirror;
    if ((rows.is_null(1) || is_silent) && rows.integer(2) != 0) {
      const std::string collection = RecordKey::of_subject(rows.text(3)).collection;
      Seq& last = last_of_collection[is_silent ? silent_row(collection) : collection];
      last = std::max(last, seq);
    }
    list += (pruned.empty() ? "" : ",") + std::to_string(number(seq));
    pruned.push_back(seq);
  }
  if (pruned.empty()) return pruned;
  database.run("DELETE FROM outbox WHERE seq IN (SELECT value FROM json_each('[' || ? || ']'))", list);
  write_counter(database, "pruned_through", pruned_through);
  if (!last_of_collection.empty()) note_pruned_collections(database, last_of_collection);
  write_counter(database, "removed_through",
                std::max(read_counter(database, "removed_through"), number(std::ranges::max(pruned))));
  database.run(
      "DELETE FROM settled WHERE seq BETWEEN ? AND ? AND NOT EXISTS (SELECT 1 FROM outbox WHERE seq = settled.seq)",
      pruned.front(), pruned.back());
  database.run(
      "DELETE FROM discarded_spans WHERE NOT EXISTS (SELECT 1 FROM outbox WHERE seq BETWEEN first_seq AND last_seq)");
  return pruned;
}

std::int64_t unused_bytes(Database& database) {
  return database.integer("PRAGMA freelist_count").value_or(0) * database.integer("PRAGMA page_size").value_or(0);
}

void give_space_back(Transaction& transaction) { transaction.database().run("PRAGMA incremental_vacuum(512)"); }

}  // namespace outboxd
