#include "erasure/erasures.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "json/writer.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/alerts.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

constexpr int subjects_max = 10'000;
constexpr int search_rows_max = 5000;
constexpr std::size_t step_events_max = 500;
constexpr std::size_t step_bytes_max = 4 * mib;

/// Stores the entry in place of the row with its seq.
void rewrite_entry(Transaction& transaction, const Entry& entry) {
  Database& database = transaction.database();
  const WallTime timestamp = EntryRow::find(database, entry.seq).value().timestamp;
  const std::int64_t bytes = database.integer("SELECT bytes FROM outbox WHERE seq = ?", entry.seq).value();
  // Nothing is removed for good, so a gap before it must still count as damage.
  const std::int64_t removed_through = read_counter(database, "removed_through");
  database.run("DELETE FROM outbox WHERE seq = ?", entry.seq);
  transaction.count_pruned(bytes - insert_entry(database, entry, timestamp));
  write_counter(database, "removed_through", removed_through);
}

}  // namespace

void begin_erasure(Transaction& transaction, const RecordKey& key, Seq notice) {
  const std::string subject = key.subject();
  transaction.database().run("INSERT INTO erasures VALUES (?, ?, ?)", notice, subject, ErasureStage::withdrawing);
  transaction.database().run("DELETE FROM scheduled WHERE subject = ?", subject);
}

std::int64_t count_erasures(Database& database) { return database.integer("SELECT count(*) FROM erasures").value(); }

bool is_withdrawing(Database& database, Seq notice) {
  return database.integer("SELECT 1 FROM erasures WHERE seq <= ? AND stage = ?", notice, ErasureStage::withdrawing)
      .has_value();
}

ErasedSubjects load_erasures(Database& database, ErasureStage stage) {
  ErasedSubjects subjects;
  Rows rows =
      database.query("SELECT subject, seq FROM erasures WHERE stage = ? ORDER BY seq LIMIT ?", stage, subjects_max);
  while (rows.next()) subjects[rows.string(0)] = Seq{rows.integer(1)};
  return subjects;
}

void finish_stage(Transaction& transaction, ErasureStage stage, const ErasedSubjects& subjects) {
  Seq last{};
  for (const auto& [subject, notice] : subjects) last = std::max(last, notice);
  if (stage == ErasureStage::withdrawing) {
    transaction.database().run("UPDATE erasures SET stage = ? WHERE seq <= ?", ErasureStage::wiping, last);
  } else {
    transaction.database().run("DELETE FROM erasures WHERE seq <= ? AND stage = ?", last, stage);
  }
}

bool ErasedEntries::search_some(Database& database, const ErasedSubjects& subjects) {
  Rows rows = database.query("SELECT seq, subject FROM outbox WHERE seq > ? ORDER BY seq", searched_through);
  for (int read = 0; read < search_rows_max; ++read) {
    if (!rows.next()) return false;
    searched_through = Seq{rows.integer(0)};
    const auto found = subjects.find(rows.text(1));
    if (found != subjects.end() && searched_through < found->second) events.push_back(searched_through);
    if (rows.text(1).starts_with("outboxd/destination_failing/")) alerts.push_back(searched_through);
  }
  return true;
}

std::vector<Seq> with_repeats(Database& database, std::span<const Seq> events) {
  std::vector<Seq> entries(events.begin(), events.end());
  for (const Seq event : events) {
    for (const auto& [target, seq] : entries_that_repeat(database, event)) entries.push_back(seq);
  }
  std::ranges::sort(entries);
  return entries;
}

void note_dead_letters(Database& database, std::span<const Seq> events, ErasedErrors& errors) {
  for (const Seq event : events) {
    Rows rows = database.query("SELECT last_error FROM dead_letters WHERE event_seq = ?", event);
    while (rows.next()) errors.add(rows.string(0));
  }
}

std::size_t blank_events(Transaction& transaction, std::span<const Seq> events) {
  Database& database = transaction.database();
  std::size_t done = 0;
  for (std::size_t bytes = 0; done < std::min(events.size(), step_events_max) && bytes < step_bytes_max; ++done) {
    auto entry = find_entry(database, events[done]);
    // It has been pruned since it was found.
    if (!entry) continue;
    database.run("DELETE FROM dead_letters WHERE event_seq = ?", entry->seq);
    for (const auto& [target, seq] : entries_that_repeat(database, entry->seq)) {
      // A redrive's sink state names the recipients who were served.
      const Entry repeat = find_entry(database, seq).value();
      if (!repeat.sink_state.empty()) rewrite_entry(transaction, {seq, repeat.at, target, {.seq = entry->seq}});
    }
    if (is_erased(entry->event)) continue;
    bytes += entry->event.body.size() + entry->event.change.size();
    entry->event = without_data(entry->event);
    rewrite_entry(transaction, *entry);
  }
  return done;
}

void reword_announced_alerts(Transaction& transaction, const ErasedErrors& errors) {
  Database& database = transaction.database();
  for (const Alert& alert : load_announced_alerts(database)) {
    database.run("UPDATE alerts SET detail = ? WHERE name = ? AND destination = ?", errors.taken_out_of(alert.detail),
                 alert.name, alert.destination);
  }
}

void reword_alert_events(Transaction& transaction, std::span<const Seq> events, const ErasedErrors& errors) {
  for (const Seq seq : events) {
    auto entry = find_entry(transaction.database(), seq);
    if (!entry || !is_own_type(entry->event.type)) continue;
    const JsonView detail = entry->event.data()["detail"];
    const JsonText reworded = JsonWriter().value(errors.taken_out_of(detail.string())).take_json();
    if (reworded.text() == detail.text()) continue;
    std::string& body = entry->event.body;
    body.replace(static_cast<std::size_t>(detail.text().data() - body.data()), detail.text().size(), reworded.text());
    rewrite_entry(transaction, *entry);
  }
}

}  // namespace outboxd
