#include "schedule/scheduled.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/type_list.hpp"
#include "schedule/repeats.hpp"
#include "store/checksums/checked_tables.hpp"
#include "store/checksums/key_index.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr int scan_rows_max = 10'000;
constexpr std::int64_t reports_max = 256;
constexpr int step_events_max = 500;
constexpr std::size_t step_bytes_max = 2 * mib;

std::int64_t checksum_of(const ScheduledEvent& event) {
  const std::int64_t sum =
      outboxd::checksum_of({millis(event.deliver_at), millis(event.created_at)},
                           {event.key, event.type, event.subject.value_or(""), event.traceparent, event.data.text()});
  const std::int64_t timed =
      event.nonce == 0 ? sum : outboxd::checksum_of({sum, millis(event.at), event.is_delay ? 1 : 0, event.nonce}, {});
  const ScheduleRule& rule = event.rule;
  if (rule.empty()) return timed;
  return outboxd::checksum_of({timed, event.from_file ? 1 : 0, millis(event.last_time), event.round},
                              {rule.repeat.value_or(""), rule.tz.value_or(""), rule.report.value_or("")});
}

std::int64_t unique_to(const DueEvent& due) {
  const ScheduledEvent& event = due.event;
  if (!event.rule.repeat) return event.nonce == 0 ? checksum_of(event) : event.nonce;
  // After a restore it may stand for times that have gone one by one. A report then holds what the first of them held.
  // Any other event is news unless the last of them has gone.
  return outboxd::checksum_of({millis(event.rule.report ? event.deliver_at : due.turn.time), event.round},
                              {event.type});
}

std::string id_of(const DueEvent& due, std::string_view lineage) {
  const std::int64_t unique = unique_to(due);
  const auto half = [&](std::int64_t which) {
    return static_cast<std::uint64_t>(outboxd::checksum_of({which, unique}, {lineage, due.event.key}));
  };
  return fixed_event_id(half(0), half(1));
}

Duration alarm_of(const ScheduledEvent& event, const Timeline& timeline) {
  return timeline.alarm_time(event.is_delay ? timeline.end_of(event.at, event.deliver_at - event.created_at)
                                            : timeline.arrival_of(event.deliver_at, event.at));
}

std::optional<std::string> text_or_none(const Rows& rows, int column) {
  return rows.is_null(column) ? std::nullopt : std::optional(rows.string(column));
}

/// A damaged index would have an event go that was withdrawn or replaced, or take another in its place.
void require_sound_index(Database& database, std::string_view key) {
  static const KeyIndex index("scheduled", {"key"});
  index.require_sound_at(database, {key});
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
              text_or_none(rows, 5),
              rows.string(6),
              JsonText::trusted(rows.string(8)),
              rows.integer(10) != 0,
              rows.instant(9),
              rows.integer(11),
              {text_or_none(rows, 13), text_or_none(rows, 14), text_or_none(rows, 15)},
              rows.integer(16) != 0,
              rows.wall_time(17),
              rows.integer(18)},
        alarm(rows.integer(12)),
        is_sound(rows.integer(7) == checksum_of(event)) {}

  std::string fault() const { return fmt::format("The scheduled event {} fails its checksum", quote(event.key)); }
  Damage loss() const { return {.detail = fault() + ", and is lost", .lost = true}; }
};

void remove_row(Database& database, std::int64_t id) { database.run("DELETE FROM scheduled WHERE id = ?", id); }

std::optional<ScheduledRow> first_of(Rows rows) {
  return rows.next() ? std::optional(ScheduledRow(rows)) : std::nullopt;
}

std::optional<ScheduledRow> row_by_key(Database& database, std::string_view key) {
  return first_of(database.query("SELECT * FROM scheduled WHERE key = ?", key));
}

void store_row(Transaction& transaction, const ScheduledEvent& event, std::optional<std::int64_t> id = {}) {
  transaction.database().run(
      "INSERT OR REPLACE INTO scheduled VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", id,
      event.key, event.deliver_at, event.created_at, event.type, event.subject, event.traceparent, checksum_of(event),
      event.data.text(), event.at, event.is_delay, event.nonce, alarm_of(event, *transaction.time().timeline).count(),
      event.rule.repeat, event.rule.tz, event.rule.report, event.from_file, event.last_time, event.round);
}

/// As if it were scheduled now, so that ids stay in the order of `at`.
void store_repeat(Transaction& transaction, ScheduledEvent event, WallTime deliver_at) {
  event.deliver_at = deliver_at;
  event.created_at = transaction.wall();
  event.at = transaction.now();
  store_row(transaction, event);
}

WallTime schedule_repeat(Transaction& transaction, ScheduledEvent event) {
  event.is_delay = false;
  if (const auto old = row_by_key(transaction.database(), event.key); old && old->is_sound) {
    event.last_time = old->event.last_time;
    event.round = old->event.round;
    // A time that has come, and is waiting for the calendar to settle, must not be lost.
    if (old->event.rule.repeat == event.rule.repeat && old->event.rule.tz == event.rule.tz) {
      event.deliver_at = old->event.deliver_at;
      event.created_at = old->event.created_at;
      event.at = old->event.at;
      store_row(transaction, event, old->id);
      return event.deliver_at;
    }
  }
  const WallTime first = first_time_after(event, transaction.wall());
  store_repeat(transaction, std::move(event), first);
  return first;
}

void demand_room_for_report(Database& database, std::string_view key) {
  const auto others = database.integer("SELECT count(*) FROM scheduled WHERE report IS NOT NULL AND key != ?", key);
  if (others < reports_max) return;
  throw Problem(code::too_many_reports, fmt::format("At most {} reports can be scheduled", reports_max),
                "Withdraw one, or let one report group by more fields.");
}

/// Comes to the rows that are due, soonest first, within the work of one step.
class DueRows {
 public:
  DueRows(Transaction& transaction, ScheduledKind kind) : transaction_(transaction), kind_(kind) {}

  bool has_worked() const { return count_ > 0; }

  /// It gives the same one again, unless that has been moved.
  std::optional<DueEvent> next() {
    Database& database = transaction_.database();
    const Timeline& timeline = *transaction_.time().timeline;
    for (; count_ < step_events_max && bytes_ < step_bytes_max; ++count_) {
      auto row = first_of(database.query(
          kind_ == ScheduledKind::plain
              ? "SELECT * FROM scheduled WHERE alarm <= ? AND report IS NULL ORDER BY alarm, id LIMIT 1"
              : "SELECT * FROM scheduled INDEXED BY scheduled_reports WHERE alarm <= ? AND report IS NOT NULL "
                "ORDER BY alarm, id LIMIT 1",
          timeline.alarm_time(transaction_.now()).count()));
      if (!row) break;
      bytes_ += row->event.data.text().size();
      if (!row->is_sound) {
        lose(*row);
      } else if (const Duration alarm = alarm_of(row->event, timeline); alarm != row->alarm) {
        // Even if it is due, since others may be due before it.
        database.run("UPDATE scheduled SET alarm = ? WHERE id = ?", alarm.count(), row->id);
      } else if (const Duration short_by = row->event.deliver_at - transaction_.wall();
                 short_by > 0ms && short_by < Timeline::noise) {
        // The timeline overlooks so small a difference, but a receiver would see a timestamp before `deliver_at`.
        break;
      } else {
        ++count_;
        id_ = row->id;
        const Turn turn = turn_of(row->event, transaction_.time());
        return DueEvent{std::move(row->event), turn};
      }
    }
    return std::nullopt;
  }

  /// Of the row that `next` gave.
  std::int64_t id() const { return id_; }

 private:
  void lose(const ScheduledRow& row) {
    Database& database = transaction_.database();
    remove_row(database, row.id);
    Damage loss = row.loss();
    loss.found_at = transaction_.wall();
    list_damage(database, loss);
    database.report_damage(row.fault());
  }

  Transaction& transaction_;
  ScheduledKind kind_;
  int count_ = 0;
  std::size_t bytes_ = 0;
  std::int64_t id_ = 0;
};

void emit(Transaction& transaction, std::int64_t id, const DueEvent& due, JsonView data, std::string_view lineage) {
  const ScheduledEvent& event = due.event;
  remove_row(transaction.database(), id);
  transaction.append({.type = event.type, .subject = event.subject, .data = data, .id = id_of(due, lineage)},
                     event.traceparent);
  if (!due.turn.next) return;
  ScheduledEvent again = event;
  again.last_time = due.turn.settled_time;
  store_repeat(transaction, std::move(again), *due.turn.next);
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

Seq ScheduledEvent::version() const {
  return Seq{(static_cast<std::int64_t>(static_cast<std::uint64_t>(nonce == 0 ? checksum_of(*this) : nonce) >> 12U)) |
             1};
}

WallTime schedule_event(Transaction& transaction, ScheduledEvent event) {
  require_sound_index(transaction.database(), event.key);
  if (event.rule.report) demand_room_for_report(transaction.database(), event.key);
  event.at = transaction.now();
  event.nonce = static_cast<std::int64_t>(transaction.random().next() | 1U);
  if (event.rule.repeat) return schedule_repeat(transaction, std::move(event));
  // A time that has passed means at once, so it does not wait for time off to settle. It does for a leap.
  if (!event.is_delay && event.deliver_at <= event.created_at) {
    event.is_delay = transaction.time().timeline->arrival_of(event.deliver_at, event.at) - event.at <= Timeline::year;
  }
  store_row(transaction, event);
  return event.deliver_at;
}

bool cancel_scheduled(Transaction& transaction, std::string_view key) {
  require_sound_index(transaction.database(), key);
  return transaction.database().run("DELETE FROM scheduled WHERE key = ?", key) > 0;
}

std::optional<ScheduledEvent> find_scheduled(Database& database, std::string_view key) {
  require_sound_index(database, key);
  auto row = row_by_key(database, key);
  if (!row) return std::nullopt;
  if (row->is_sound) return std::move(row->event);
  database.report_damage(row->fault());
  throw Problem(code::data_damaged, row->fault(), "Schedule it again.");
}

std::optional<std::string> type_of_scheduled(Database& database, std::string_view key) {
  Rows rows = database.query("SELECT type FROM scheduled WHERE key = ?", key);
  return rows.next() ? std::optional(rows.string(0)) : std::nullopt;
}

bool is_from_file(Database& database, std::string_view key) {
  return database.integer("SELECT 1 FROM scheduled WHERE key = ? AND from_file AND repeat IS NOT NULL", key)
      .has_value();
}

std::vector<std::string> keys_from_file(Database& database) {
  std::vector<std::string> keys;
  Rows rows =
      database.query("SELECT key FROM scheduled INDEXED BY scheduled_repeats WHERE repeat IS NOT NULL AND from_file");
  while (rows.next()) keys.push_back(rows.string(0));
  return keys;
}

bool has_repeats(Database& database) {
  return database.integer("SELECT 1 FROM scheduled INDEXED BY scheduled_repeats WHERE repeat IS NOT NULL").has_value();
}

std::optional<Duration> time_to_first_scheduled(Database& database, const BoxClock::Reading& time, ScheduledKind kind) {
  const auto alarm =
      database.integer(kind == ScheduledKind::plain
                           ? "SELECT alarm FROM scheduled WHERE report IS NULL ORDER BY alarm LIMIT 1"
                           : "SELECT min(alarm) FROM scheduled INDEXED BY scheduled_reports WHERE report IS NOT NULL");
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
  const std::string lineage = read_property(transaction.database(), "history");
  DueRows rows(transaction, ScheduledKind::plain);
  while (const auto due = rows.next()) emit(transaction, rows.id(), *due, due->event.data.view(), lineage);
  return rows.has_worked();
}

std::optional<DueEvent> first_due_report(Transaction& transaction) {
  return DueRows(transaction, ScheduledKind::report).next();
}

bool emit_report(Transaction& transaction, const DueEvent& due, JsonView data) {
  const auto row = row_by_key(transaction.database(), due.event.key);
  if (!row || row->event.nonce != due.event.nonce || row->event.round != due.event.round) return false;
  emit(transaction, row->id, due, data, read_property(transaction.database(), "history"));
  return true;
}

std::optional<std::int64_t> review_repeats(Transaction& transaction, std::int64_t after_id) {
  std::size_t bytes = 0;
  for (int count = 0; count < step_events_max && bytes < step_bytes_max; ++count) {
    auto row = first_of(transaction.database().query(
        "SELECT * FROM scheduled INDEXED BY scheduled_repeats WHERE repeat IS NOT NULL AND id > ? ORDER BY id LIMIT 1",
        after_id));
    if (!row) return std::nullopt;
    if (row->id <= after_id) fail_as_damaged(transaction.database(), "The repeating events are out of order");
    after_id = row->id;
    bytes += row->event.data.text().size();
    if (!row->is_sound) continue;
    const WallTime deliver_at = reviewed_time(row->event, transaction.time());
    if (deliver_at == row->event.deliver_at) continue;
    ++row->event.round;
    store_repeat(transaction, std::move(row->event), deliver_at);
  }
  return after_id;
}

std::optional<std::int64_t> correct_scheduled(Transaction& transaction, Instant from, std::int64_t below_id) {
  Database& database = transaction.database();
  std::size_t bytes = 0;
  for (int count = 0; count < step_events_max && bytes < step_bytes_max; ++count) {
    const auto row =
        first_of(database.query("SELECT * FROM scheduled WHERE id < ? ORDER BY id DESC LIMIT 1", below_id));
    if (!row || (row->is_sound && (row->event.at < from || row->event.nonce == 0))) return std::nullopt;
    if (row->id >= below_id) fail_as_damaged(database, "The scheduled events are out of order");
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
