#include "schedule/scheduled.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "store/checksums/rows.hpp"

namespace outboxd {
namespace {

constexpr int scan_rows_max = 10'000;
constexpr int step_events_max = 500;
constexpr std::size_t step_bytes_max = 2 * mib;

std::int64_t checksum_of(const ScheduledEvent& event) {
  return outboxd::checksum_of(
      {millis(event.deliver_at), millis(event.created_at)},
      {event.key, event.type, event.subject.value_or(""), event.traceparent, event.data.text()});
}

/// A row as it was read, sound or not.
struct ScheduledRow {
  std::int64_t id;
  ScheduledEvent event;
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
              JsonText::trusted(rows.string(8))},
        is_sound(rows.integer(7) == checksum_of(event)) {}

  std::string fault() const { return fmt::format("The scheduled event {} fails its checksum", quote(event.key)); }
  Damage loss() const { return {.detail = fault() + ", and is lost", .lost = true}; }
};

void remove_row(Database& database, std::int64_t id) { database.run("DELETE FROM scheduled WHERE id = ?", id); }

std::optional<ScheduledRow> first_due(Database& database, WallTime now) {
  Rows rows = database.query("SELECT * FROM scheduled WHERE deliver_at <= ? ORDER BY deliver_at, id LIMIT 1", now);
  return rows.next() ? std::optional(ScheduledRow(rows)) : std::nullopt;
}

}  // namespace

void schedule_event(Transaction& transaction, const ScheduledEvent& event) {
  transaction.database().run("INSERT OR REPLACE INTO scheduled VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", event.key,
                             event.deliver_at, event.created_at, event.type, event.subject, event.traceparent,
                             checksum_of(event), event.data.text());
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

std::optional<WallTime> first_scheduled_time(Database& database) {
  const auto time = database.integer("SELECT min(deliver_at) FROM scheduled");
  return time ? std::optional(WallTime(Duration(*time))) : std::nullopt;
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
      if (query.type && !matches_pattern(*query.type, rows.text(4))) continue;
      const ScheduledRow row(rows);
      if (!row.is_sound) database.report_damage(row.fault());
      if (row.is_sound && !visit(row.event)) return false;
    }
  }
  return false;
}

void emit_due_events(Transaction& transaction) {
  Database& database = transaction.database();
  std::size_t bytes = 0;
  for (int count = 0; count < step_events_max && bytes < step_bytes_max; ++count) {
    const auto row = first_due(database, transaction.wall());
    if (!row) return;
    remove_row(database, row->id);
    const ScheduledEvent& event = row->event;
    bytes += event.data.text().size();
    if (row->is_sound) {
      transaction.append({event.type, event.subject, false, event.data.view()}, event.traceparent);
      continue;
    }
    Damage loss = row->loss();
    loss.found_at = transaction.wall();
    list_damage(database, loss);
    database.report_damage(row->fault());
  }
}

bool is_sound_scheduled_row(const Rows& row) { return ScheduledRow(row).is_sound; }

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
