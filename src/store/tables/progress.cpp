#include "store/tables/progress.hpp"

#include "store/tables/counters.hpp"
#include "store/tables/dead_letters.hpp"

namespace outboxd {
namespace {

struct ChangeSaver {
  Database& database;
  DestinationId destination;

  void operator()(const Head& head) const {
    database.run("INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?, ?, ?, ?, ?)", destination, head.group, head.seq,
                 head.attempts, head.tries, head.batch_max, head.due, Blob{head.sink_state});
  }

  void operator()(const Released& released) const {
    database.run("DELETE FROM heads WHERE destination = ? AND group_key = ?", destination, released.group);
  }

  void operator()(const DeadLetter& letter) const {
    database.run(R"(
      INSERT OR IGNORE INTO dead_letters
      SELECT NULL, ?1, entry.seq, event.seq, ?3, ?4, ?5, ?6, ?7, ?8, iif(event.about_record, event.subject, NULL), 0
      FROM outbox entry JOIN outbox event ON event.seq = coalesce(entry.ref, entry.seq) WHERE entry.seq = ?2)",
                 destination, letter.entry, letter.through, letter.group, letter.attempts, letter.last_error,
                 letter.dead_at, Blob{letter.sink_state});
  }

  void operator()(const Settled& settled) const { save_settled(database, destination, settled); }

  void operator()(const Arrived& arrived) const {
    Rows event = database.query(R"(
      SELECT event.subject, event.seq FROM outbox entry JOIN outbox event ON event.seq = coalesce(entry.ref, entry.seq)
      WHERE entry.seq = ? AND event.about_record)",
                                arrived.entry);
    if (event.next()) supersede_dead_letters(database, destination, event.text(0), Seq{event.integer(1)});
  }

  void operator()(const DiscardedSpan& span) const {
    database.run("INSERT OR REPLACE INTO discarded_spans VALUES (?, ?, ?)", destination, span.first, span.last);
  }

  void operator()(const NoteChange& note) const { save_note(database, destination, note); }
};

}  // namespace

ProgressSave load_last_save(Database& database) {
  ProgressSave save{read_counter(database, "queue_token"), read_counter(database, "journal_through")};
  Rows rows = database.query("SELECT destination, frontier, delivered FROM progress");
  while (rows.next()) {
    save.progress.push_back({DestinationId{rows.integer(0)}, Seq{rows.integer(1)}, rows.integer(2)});
  }
  return save;
}

void commit_save(Database& database, const ProgressSave& save) {
  write_counter(database, "queue_token", save.token);
  write_counter(database, "journal_through", save.journal_through);
  for (const Progress& progress : save.progress) {
    database.run("UPDATE progress SET frontier = ?, delivered = ? WHERE destination = ?", progress.frontier,
                 progress.delivered, progress.destination);
  }
  const auto existing = count_dead_letters(database);
  for (const Change& change : save.changes) {
    if (existing.contains(change.destination)) std::visit(ChangeSaver{database, change.destination}, change.what);
  }
}

void scan_heads(Database& database, DestinationId destination, const std::function<void(const Head&)>& visit) {
  Rows rows = database.query(
      "SELECT group_key, floor, attempts, tries, batch_max, due, sink_state FROM heads WHERE destination = ?",
      destination);
  const auto small = [&](int column) { return static_cast<int>(rows.integer(column)); };
  while (rows.next()) {
    visit({rows.string(0), Seq{rows.integer(1)}, small(2), small(3), small(4), rows.instant(5), rows.string(6)});
  }
}

SavedProgress::SavedProgress(Database& database, const Progress& progress)
    : database_(database),
      progress_(progress),
      has_spans_(database.integer("SELECT 1 FROM discarded_spans WHERE destination = ?", progress.destination)) {
  if (const auto floor = database.integer("SELECT min(floor) FROM heads WHERE destination = ?", progress.destination)) {
    lowest_floor_ = Seq{*floor};
  }
}

bool SavedProgress::owes(Seq seq, const std::string& group) const {
  const DestinationId destination = progress_.destination;
  std::optional<std::int64_t> floor;
  if (lowest_floor_) {
    floor = database_.integer("SELECT floor FROM heads WHERE destination = ? AND group_key = ?", destination, group);
  }
  return number(seq) >= floor.value_or(number(progress_.frontier)) &&
         !database_.integer("SELECT 1 FROM settled WHERE seq = ? AND destination = ?", seq, destination) &&
         !(has_spans_ && was_discarded(database_, destination, seq));
}

void save_settled(Database& database, DestinationId destination, const Settled& settled) {
  const int discarded = settled.discarded ? 1 + static_cast<int>(settled.drop) : 0;
  database.run("INSERT OR REPLACE INTO settled VALUES (?, ?, ?, ?)", destination, settled.seq, discarded,
               settled.through);
}

std::optional<Seq> find_discarded_carrier(Database& database, DestinationId destination, const std::string& subject,
                                          Seq seq) {
  const auto carrier = database.integer(R"(
    SELECT seq FROM settled INDEXED BY settled_merged JOIN outbox USING (seq)
    WHERE destination = ?1 AND through_seq >= ?2 AND seq < ?2 AND subject = ?3)",
                                        destination, seq, subject);
  return carrier ? std::optional(Seq{*carrier}) : std::nullopt;
}

bool was_discarded(Database& database, DestinationId destination, Seq seq) {
  return database.integer(R"(
    SELECT EXISTS (SELECT 1 FROM settled WHERE seq = ?2 AND destination = ?1 AND discarded)
        OR EXISTS (SELECT 1 FROM discarded_spans WHERE destination = ?1 AND first_seq <= ?2 AND last_seq >= ?2))",
                          destination, seq) == 1;
}

Drop why_dropped(Database& database, DestinationId destination, Seq seq) {
  const auto why =
      database.integer("SELECT discarded - 1 FROM settled WHERE seq = ? AND destination = ?", seq, destination);
  return why > 0 && why <= static_cast<int>(Drop::redriven) ? static_cast<Drop>(*why) : Drop::none;
}

void load_notes(Database& database, DestinationId destination, Notes& notes) {
  Rows rows = database.query("SELECT key, value FROM notes WHERE destination = ?", destination);
  while (rows.next()) notes.restore(rows.string(0), rows.string(1));
}

void save_note(Database& database, DestinationId destination, const NoteChange& note) {
  if (note.value) {
    database.run("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", destination, note.key, Blob{*note.value});
  } else {
    database.run("DELETE FROM notes WHERE destination = ? AND key = ?", destination, note.key);
  }
}

std::map<DestinationId, std::int64_t> count_dead_letters(Database& database) {
  std::map<DestinationId, std::int64_t> counts;
  Rows rows = database.query("SELECT destination, dead FROM progress");
  while (rows.next()) counts[DestinationId{rows.integer(0)}] = rows.integer(1);
  return counts;
}

}  // namespace outboxd
