// Mends records from their events, and leaves a marker for each that cannot be.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "model/erased.hpp"
#include "model/every_mirror.hpp"
#include "repair/mending.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

/// What the retained events say of a record.
struct RecordHistory {
  const RecordRow* row = nullptr;
  std::optional<WallTime> created_at;
  Seq created{};
  Seq latest{};
};

void put(Database& database, const std::string& collection, const Record& record) {
  const auto row = database.integer("SELECT 1 FROM records WHERE collection = ? AND id = ?", collection, record.id);
  write_record_row(database, collection, record, row.has_value());
}

bool is_stored_soundly(Database& database, const RecordKey& key) {
  Rows rows = database.query("SELECT * FROM records WHERE collection = ? AND id = ?", key.collection, key.id);
  return rows.next() && RecordRow::read(rows).is_sound();
}

void follow(Database& database, std::map<std::string, RecordHistory>& histories) {
  if (histories.empty()) return;
  // Every change of a record leaves one of these. Those of a silent import or expiry are for the mirrors alone.
  Rows rows = database.query(
      "SELECT seq, subject, type, timestamp FROM outbox WHERE coalesce(target, ?1) = ?1 AND about_record",
      every_mirror);
  while (rows.next()) {
    const auto found = histories.find(rows.string(1));
    if (found == histories.end()) continue;
    RecordHistory& history = found->second;
    history.latest = Seq{rows.integer(0)};
    if (!whole_type(rows.text(2), rows.text(1), true).ends_with(".created")) continue;
    history.created = history.latest;
    history.created_at = rows.wall_time(3);
  }
}

/// The latest entry that may have been removed on purpose. The counter is only a bound on that.
Seq last_removed(Database& database) {
  Seq seq{read_counter(database, "removed_through")};
  Rows rows = database.query("SELECT seq FROM outbox WHERE seq <= ? ORDER BY seq DESC", seq);
  while (rows.next() && Seq{rows.integer(0)} == seq) seq = previous(seq);
  return seq;
}

/// Whether all that can be read of the row says that it was at this version. Its seq alone may be what is damaged.
bool bears_out(const Record& damaged, const Event& event) {
  return damaged.seq == event.seq && damaged.updated_at == event.timestamp() &&
         (damaged.data.text() == event.data().text() || !is_json_object(damaged.data.text()));
}

/// For a row whose checksum proves nothing any more.
std::optional<Record> from_latest_event(Database& database, const RecordHistory& history, Seq doubtful_through) {
  const auto row = EntryRow::find(database, history.latest);
  if (!row) return std::nullopt;
  const Event& event = row->entry.event;
  if (event.type.ends_with(".deleted") || is_erased(event)) return std::nullopt;
  if (event.seq <= doubtful_through && !bears_out(history.row->record, event)) return std::nullopt;
  return Record{history.row->record.id, event.seq, history.created_at.value_or(event.timestamp()), event.timestamp(),
                JsonText(event.data())};
}

}  // namespace

void mend_records(Database& database, const DamagedRows& damaged_rows, Seq doubtful_through, Mended& mended) {
  const auto note_mended = [&](const std::string& subject, std::string_view but) {
    mended.add_mended(fmt::format("The record {} was damaged, and is mended{}", printable(subject), but));
    mended.lines.back().record = subject;
  };
  std::map<std::string, RecordHistory> histories;
  for (const RecordRow& row : damaged_rows.records) {
    if (is_stored_soundly(database, row.key())) continue;
    if (const auto record = row.mended(database)) {
      put(database, row.collection, *record);
      note_mended(row.key().subject(), "");
    } else {
      histories[row.key().subject()].row = &row;
    }
  }

  follow(database, histories);
  // Whatever was pruned or lost, in this repair or before it, may have been a later change.
  doubtful_through = std::max(doubtful_through, last_removed(database));
  const Seq last_seq{read_counter(database, "last_seq")};
  for (const auto& [subject, history] : histories) {
    const RecordRow& row = *history.row;
    if (const auto record = from_latest_event(database, history, doubtful_through)) {
      put(database, row.collection, *record);
      const bool knows_creation = history.created > doubtful_through || history.created == history.latest;
      note_mended(subject, knows_creation ? "" : ", but for the time at which it was created");
    } else {
      put(database, row.collection, {row.record.id, std::min(std::max(row.record.seq, history.latest), last_seq)});
      mended.add_lost(fmt::format("The record {} is lost", printable(subject))).record = subject;
    }
  }
}

void write_off_damage(Database& database) {
  scan_damage(database, 0, [&](const Damage& damage) {
    if (!damage.damaged || !damage.record) return true;
    const RecordKey key = RecordKey::of_subject(*damage.record);
    const auto removed =
        database.run("DELETE FROM records WHERE collection = ? AND id = ? AND data = 'null'", key.collection, key.id);
    add_to_counter(database, "records/" + key.collection, -removed);
    database.run(
        "DELETE FROM lifetimes WHERE ? AND expiry = (SELECT id FROM expiries WHERE collection = ?) AND record_id = ?",
        removed, key.collection, key.id);
    return true;
  });
  database.run("DELETE FROM counters WHERE name GLOB 'records/*' AND value = 0");
  database.run("DELETE FROM damage WHERE damaged AND NOT lost");
  database.run("UPDATE damage SET damaged = 0");
}

}  // namespace outboxd
