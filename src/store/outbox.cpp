#include "store/outbox.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "store/schema.hpp"

namespace outboxd {
namespace {

constexpr int feed_rows_max = 10'000;

void read_event(Event& event, const Rows& rows, int first) {
  event.about_record = rows.integer(first) != 0;
  event.type = rows.text(first + 1);
  if (!rows.is_null(first + 2)) event.subject = rows.text(first + 2);
  event.traceparent = rows.text(first + 3);
  event.body = rows.text(first + 4);
}

Entry entry_at(Database& database, const Rows& rows) {
  Entry entry{.seq = Seq{rows.integer(0)}, .at = rows.instant(1)};
  if (!rows.is_null(2)) entry.target = DestinationId{rows.integer(2)};
  if (rows.is_null(3)) {
    entry.event.seq = entry.seq;
    read_event(entry.event, rows, 4);
    return entry;
  }
  entry.event.seq = Seq{rows.integer(3)};
  entry.sink_state = rows.text(9);
  Rows original = database.query("SELECT about_record, type, subject, traceparent, body FROM outbox WHERE seq = ?",
                                 entry.event.seq);
  if (!original.next()) throw Problem(code::storage_error, fmt::format("Event {} is missing", number(entry.event.seq)));
  read_event(entry.event, original, 0);
  return entry;
}

}  // namespace

void scan_entries(Database& database, Seq after, const std::function<bool(Entry)>& visit) {
  Rows rows = database.query(
      "SELECT seq, at, target, ref, about_record, type, subject, traceparent, body, sink_state "
      "FROM outbox WHERE seq > ? ORDER BY seq",
      after);
  while (rows.next() && visit(entry_at(database, rows))) {
  }
}

std::optional<Entry> find_entry(Database& database, Seq seq) {
  Rows rows = database.query(
      "SELECT seq, at, target, ref, about_record, type, subject, traceparent, body, sink_state "
      "FROM outbox WHERE seq = ?",
      seq);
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

std::optional<Seq> first_seq_since(Database& database, WallTime time) {
  const auto seq = database.integer("SELECT seq FROM outbox WHERE timestamp >= ? ORDER BY seq LIMIT 1", time);
  return seq ? std::optional(Seq{*seq}) : std::nullopt;
}

std::int64_t count_entries_after(Database& database, Seq after) {
  return database.integer("SELECT count(*) FROM outbox WHERE seq > ?", after).value_or(0);
}

std::optional<Instant> time_of_entry_after(Database& database, Seq after) {
  Rows rows = database.query("SELECT at FROM outbox WHERE seq > ? ORDER BY seq LIMIT 1", after);
  return rows.next() ? std::optional(rows.instant(0)) : std::nullopt;
}

bool scan_feed(Database& database, FeedQuery& query, bool must_be_whole,
               const std::function<bool(Seq, std::string_view body)>& visit) {
  // While this statement is open, the rows below come from the same snapshot.
  Rows pruned = database.query("SELECT coalesce((SELECT value FROM counters WHERE name = 'pruned_through'), 0)");
  if (pruned.next() && must_be_whole && pruned.integer(0) > number(query.after)) {
    throw Problem(code::events_pruned, fmt::format("Events up to seq {} have been pruned", pruned.integer(0)),
                  "Read the records afresh, and follow the feed from the latest seq.");
  }
  Rows rows = database.query(
      query.descending
          ? "SELECT seq, target, type, subject, body FROM outbox WHERE seq > ? AND seq < ? ORDER BY seq DESC"
          : "SELECT seq, target, type, subject, body FROM outbox WHERE seq > ? AND seq < ? ORDER BY seq",
      query.after, query.before);
  for (int read = 0; read < feed_rows_max; ++read) {
    if (!rows.next()) return false;
    const Seq seq{rows.integer(0)};
    const bool wanted = rows.is_null(1) && (!query.type || matches_pattern(*query.type, rows.text(2))) &&
                        (!query.subject || (!rows.is_null(3) && *query.subject == rows.text(3)));
    if (wanted && !visit(seq, rows.text(4))) return false;
    (query.descending ? query.before : query.after) = seq;
  }
  return true;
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
  std::int64_t pruned_through = read_counter(database, "pruned_through");
  for (const Seq seq : seqs) {
    {
      Rows rows = database.query(R"(
        SELECT bytes, target FROM outbox WHERE seq = ?1 AND NOT EXISTS (SELECT 1 FROM dead_letters WHERE event_seq = ?1)
                                                        AND NOT EXISTS (SELECT 1 FROM outbox WHERE ref = ?1))",
                                 seq);
      if (!rows.next()) continue;
      transaction.count_pruned(rows.integer(0));
      if (rows.is_null(1)) pruned_through = std::max(pruned_through, number(seq));
    }
    database.run("DELETE FROM outbox WHERE seq = ?", seq);
    pruned.push_back(seq);
  }
  if (pruned.empty()) return pruned;
  write_counter(database, "pruned_through", pruned_through);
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

void give_space_back(Transaction& transaction) { transaction.database().run("PRAGMA incremental_vacuum(256)"); }

}  // namespace outboxd
