// Mends records from their events, and leaves a marker for each that cannot be.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "repair/mending.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

/// What the retained events say of a record.
struct RecordHistory {
  const RecordRow* row = nullptr;
  std::optional<WallTime> created_at;
  Seq latest{};
};

void put(Database& database, const std::string& collection, const Record& record) {
  database.run(R"(
    INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
    ON CONFLICT DO UPDATE SET seq = ?3, created_at = ?4, updated_at = ?5, data = ?6, checksum = ?7)",
               collection, record.id, record.seq, record.created_at, record.updated_at, record.data.text(),
               checksum_of(collection, record));
}

bool is_stored_soundly(Database& database, const RecordKey& key) {
  Rows rows = database.query("SELECT * FROM records WHERE collection = ? AND id = ?", key.collection, key.id);
  return rows.next() && RecordRow::read(rows).is_sound();
}

void follow(Database& database, std::map<std::string, RecordHistory>& histories) {
  if (histories.empty()) return;
  Rows rows = database.query("SELECT seq, subject, type, timestamp FROM outbox WHERE target IS NULL AND about_record");
  while (rows.next()) {
    const auto found = histories.find(rows.string(1));
    if (found == histories.end()) continue;
    found->second.latest = Seq{rows.integer(0)};
    if (rows.text(2).ends_with(".created")) found->second.created_at = rows.wall_time(3);
  }
}

/// For a row whose checksum proves nothing any more.
std::optional<Record> from_latest_event(Database& database, const RecordHistory& history, Seq doubtful_through) {
  if (history.latest <= doubtful_through && history.latest != history.row->record.seq) return std::nullopt;
  const auto row = EntryRow::find(database, history.latest);
  if (!row || row->entry.event.type.ends_with(".deleted")) return std::nullopt;
  const Event& event = row->entry.event;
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
  const Seq last_seq{read_counter(database, "last_seq")};
  for (const auto& [subject, history] : histories) {
    const RecordRow& row = *history.row;
    if (const auto record = from_latest_event(database, history, doubtful_through)) {
      put(database, row.collection, *record);
      note_mended(subject, history.created_at ? "" : ", but for the time at which it was created");
    } else {
      put(database, row.collection, {row.record.id, std::clamp(row.record.seq, Seq{}, last_seq)});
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
    database.run("UPDATE counters SET value = value - ? WHERE name = 'records/' || ?", removed, key.collection);
    return true;
  });
  database.run("DELETE FROM counters WHERE name GLOB 'records/*' AND value = 0");
  database.run("UPDATE damage SET damaged = 0");
}

}  // namespace outboxd
