#include "schedule/scheduled.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/type_list.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr int scan_rows_max = 10'000;
constexpr int step_events_max = 500;
constexpr std::size_t step_bytes_max = 2 * mib;

std::int64_t checksum_of(const ScheduledEvent& event) {
  const std::int64_t sum =
      outboxd::checksum_of({millis(event.deliver_at), millis(event.created_at)},
                           {event.key, event.type, event.subject.value_or(""), event.traceparent, event.data.text()});
  return event.nonce == 0 ? sum
                          : outboxd::checksum_of({sum, millis(event.at), event.is_delay ? 1 : 0, event.nonce}, {});
}

std::string id_of(const ScheduledEvent& event, std::string_view lineage) {
  const std::int64_t unique = event.nonce == 0 ? checksum_of(event) : event.nonce;
  const auto half = [&](std::int64_t which) {
    return static_cast<std::uint64_t>(outboxd::checksum_of({which, unique}, {lineage, event.key}));
  };
  return fixed_event_id(half(0), half(1));
}

Duration alarm_of(const ScheduledEvent& event, const Timeline& timeline) {
  return timeline.alarm_time(event.is_delay ? timeline.end_of(event.at, event.deliver_at - event.created_at)
                                            : timeline.arrival_of(event.deliver_at, event.at));
}

/// A row as it was read, sound or not.
struct ScheduledRow {
  std::int64_t id;
  ScheduledEvent event;
  Duration alarm;
  bool is_sound;

  /// `rows` selects `*`.
  explicit ScheduledRow(const Rows& rows)
      : id(rows.integer(0)),
        event{rows.string(1),
              rows.wall_time(2),
              rows.wall_time(3),
              rows.string(4),
              rows.is_null(5) ? std::nullopt : std::optional(rows.string(5)),
              rows.string(6),
              JsonText::trusted(rows.string(8)),
              rows.integer(10) != 0,
              rows.instant(9),
              rows.integer(11)},
        alarm(rows.integer(12)),
        is_sound(rows.integer(7) == checksum_of(event)) {}

  std::string fault() const { return fmt::format("The scheduled event {} fails its checksum", quote(event.key)); }
  Damage loss() const { return {.detail = fault() + ", and is lost", .lost = true}; }
};

void remove_row(Database& database, std::int64_t id) { database.run("DELETE FROM scheduled WHERE id = ?", id); }

std::optional<ScheduledRow> first_to_look_at(Database& database, Duration alarm) {
  Rows rows = database.query("SELECT * FROM scheduled WHERE alarm <= ? ORDER BY alarm, id LIMIT 1", alarm.count());
  return rows.next() ? std::optional(ScheduledRow(rows)) : std::nullopt;
}

}  // namespace

ScheduledEvent ScheduledEvent::corrected(const Timeline& timeline) const {
  ScheduledEvent event = *this;
  const Duration correction = timeline.wall_at(at) - created_at;
  if (std::chrono::abs(correction) < Timeline::noise || (nonce == 0 && !is_delay)) return event;
  event.created_at += correction;
  if (is_delay) event.deliver_at += correction;
  return event;
}

void schedule_event(Transaction& transaction, ScheduledEvent event) {
  event.at = transaction.now();
  event.nonce = static_cast<std::int64_t>(transaction.random().next() | 1U);
  // A time that has passed means at once, so it does not wait for time off to settle. It does for a leap.
  if (event.deliver_at <= event.created_at) {
    event.is_delay = transaction.time().timeline->arrival_of(event.deliver_at, event.at) - event.at <= Timeline::year;
  }
  transaction.database().run("INSERT OR REPLACE INTO scheduled VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                             event.key, event.deliver_at, event.created_at, event.type, event.subject,
                             event.traceparent, checksum_of(event), event.data.text(), event.at, event.is_delay,
                             event.nonce, alarm_of(event, *transaction.time().timeline).count());
}

bool cancel_scheduled(Transaction& transaction, std::string_view key) {
  return transaction.database().run("DELETE FROM scheduled WHERE key = ?", key) > 0;
}

std::optional<ScheduledEvent> find_scheduled(Database& database, std::string_view key) {
  Rows rows = database.query("SELECT * FROM scheduled WHERE key = ?", key);
  if (!rows.next()) return std::nullopt;
  ScheduledRow row(rows);
  if (row.is_sound) return std::move(row.event);
  database.report_damage(row.fault());
  throw Problem(code::data_damaged, row.fault(), "Schedule it again.");
}

std::optional<std::string> type_of_scheduled(Database& database, std::string_view key) {
  Rows rows = database.query("SELECT type FROM scheduled WHERE key = ?", key);
  return rows.next() ? std::optional(rows.string(0)) : std::nullopt;
}

std::optional<Duration> time_to_first_scheduled(Database& database, const BoxClock::Reading& time) {
  const auto alarm = database.integer("SELECT min(alarm) FROM scheduled");
  return alarm ? std::optional(Duration(*alarm) - time.timeline->alarm_time(time.now)) : std::nullopt;
}

bool scan_scheduled(Database& database, ScheduledQuery& query,
                    const std::function<bool(const ScheduledEvent&)>& visit) {
  // SQLite seeks by the first part of a row value alone here, and would read through all that share one time.
  const auto sql = [&](std::string_view range) {
    return database.keep(fmt::format("SELECT * FROM scheduled WHERE {} AND {} ORDER BY deliver_at, id",
                                     query.subject ? "subject = ?3" : "?3 IS NULL", range));
  };
  int read = 0;
  for (const char* range : {"deliver_at = ?1 AND id > ?2", "deliver_at > ?1"}) {
    for (Rows rows = database.query(sql(range), query.after_time, query.after_id, query.subject); rows.next();) {
      if (++read > scan_rows_max) return true;
      query.after_time = rows.wall_time(2);
      query.after_id = rows.integer(0);
      if (query.type && !is_among_types(*query.type, rows.text(4))) continue;
      const ScheduledRow row(rows);
      if (!row.is_sound) database.report_damage(row.fault());
      if (row.is_sound && !visit(row.event)) return false;
    }
  }
  return false;
}

bool emit_due_events(Transaction& transaction) {
  Database& database = transaction.database();
  const Timeline& timeline = *transaction.time().timeline;
  const std::string lineage = read_property(database, "history");
  std::size_t bytes = 0;
  int count = 0;
  for (; count < step_events_max && bytes < step_bytes_max; ++count) {
    const auto row = first_to_look_at(database, timeline.alarm_time(transaction.now()));
    if (!row) break;
    const ScheduledEvent& event = row->event;
    bytes += event.data.text().size();
    if (!row->is_sound) {
      remove_row(database, row->id);
      Damage loss = row->loss();
      loss.found_at = transaction.wall();
      list_damage(database, loss);
      database.report_damage(row->fault());
    } else if (const Duration alarm = alarm_of(event, timeline); alarm != row->alarm) {
      // Even if it is due, since others may be due before it.
      database.run("UPDATE scheduled SET alarm = ? WHERE id = ?", alarm.count(), row->id);
    } else if (const Duration short_by = event.deliver_at - transaction.wall();
               short_by > 0ms && short_by < Timeline::noise) {
      // The timeline overlooks so small a difference, but a receiver would see a timestamp before `deliver_at`.
      break;
    } else {
      remove_row(database, row->id);
      transaction.append(
          {.type = event.type, .subject = event.subject, .data = event.data.view(), .id = id_of(event, lineage)},
          event.traceparent);
    }
  }
  return count > 0;
}

std::optional<std::int64_t> correct_scheduled(Transaction& transaction, Instant from, std::int64_t below_id) {
  Database& database = transaction.database();
  std::size_t bytes = 0;
  for (int count = 0; count < step_events_max && bytes < step_bytes_max; ++count) {
    std::optional<ScheduledRow> row;
    if (Rows rows = database.query("SELECT * FROM scheduled WHERE id < ? ORDER BY id DESC LIMIT 1", below_id);
        rows.next()) {
      row.emplace(rows);
    }
    if (!row || (row->is_sound && (row->event.at < from || row->event.nonce == 0))) return std::nullopt;
    below_id = row->id;
    bytes += row->event.data.text().size();
    const ScheduledEvent event = row->event.corrected(*transaction.time().timeline);
    if (!row->is_sound || event.deliver_at == row->event.deliver_at) continue;
    database.run("UPDATE scheduled SET deliver_at = ?, created_at = ?, checksum = ? WHERE id = ?", event.deliver_at,
                 event.created_at, checksum_of(event), row->id);
  }
  return below_id;
}

void forget_alarms(Database& database) { database.run("UPDATE scheduled SET alarm = min(alarm, 0)"); }

std::vector<Damage> remove_damaged_scheduled(Database& database) {
  std::vector<Damage> losses;
  std::vector<std::int64_t> ids;
  for (Rows rows = database.query("SELECT * FROM scheduled NOT INDEXED"); rows.next();) {
    const ScheduledRow row(rows);
    if (row.is_sound) continue;
    losses.push_back(row.loss());
    ids.push_back(row.id);
  }
  for (const std::int64_t id : ids) remove_row(database, id);
  return losses;
}

}  // namespace outboxd
