// Tries what a damaged row may have been, until its checksum proves one.
#include <algorithm>
#include <vector>

#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr std::string_view data_mark = R"(,"data":)";
constexpr std::string_view id_mark = R"({"id":")";
constexpr std::int64_t lower_half = 0xFFFFFFFF;

/// Either half is proof enough, since the checksum may be what is damaged.
bool proves(std::optional<std::int64_t> stored, std::int64_t computed) {
  return stored && (((*stored ^ computed) & lower_half) == 0 || ((*stored ^ computed) & ~lower_half) == 0);
}

std::optional<RecordRow> if_sound_at(Seq seq, Rows rows) {
  if (!rows.next()) return std::nullopt;
  RecordRow row = RecordRow::read(rows);
  return row.is_sound() && row.record.seq == seq ? std::optional(std::move(row)) : std::nullopt;
}

/// The record that the event is about, if it is still at that version.
std::optional<RecordRow> record_by_subject(Database& database, const Event& event) {
  if (!event.subject) return std::nullopt;
  const RecordKey key = RecordKey::of_subject(*event.subject);
  return if_sound_at(event.seq,
                     database.query("SELECT * FROM records WHERE collection = ? AND id = ?", key.collection, key.id));
}

/// The event with the type and subject that its body names.
Event with_columns_from_body(Event event) {
  if (!is_json_object(event.body)) return event;
  const JsonView body = event.json();
  event.type = body["type"].string();
  event.subject = body["subject"].is(JsonType::string) ? std::optional(body["subject"].string()) : std::nullopt;
  event.about_record = body.find("record_id").has_value();
  return event;
}

Event with_data(Event event, const JsonText& data) {
  if (const auto at = event.body.find(data_mark); at != std::string::npos) {
    event.body = event.body.substr(0, at).append(data_mark).append(data.text()) + '}';
  }
  return event;
}

/// What a box stamps on each of its events.
struct Stamp {
  WallTime time;
  std::string source;
};

/// What the row may have had, by its own columns and by its neighbours.
std::vector<Stamp> likely_stamps(Database& database, const EntryRow& row) {
  std::vector<Stamp> stamps{{row.timestamp, read_property(database, "source")}};
  for (const Seq seq : {previous(row.entry.seq), next(row.entry.seq)}) {
    const auto near = EntryRow::find(database, seq);
    if (!near || near->repeats() || !near->is_sound()) continue;
    const std::string source = near->entry.event.json()["source"].string();
    stamps.push_back({row.timestamp, source});
    if (row.entry.at < Instant() || millis(row.entry.at) > box_time_max) continue;
    // The two clocks are read a moment apart.
    for (const Duration slip : {0ms, -1ms, 1ms}) {
      stamps.push_back({near->timestamp + (row.entry.at - near->entry.at) + slip, source});
    }
  }
  return stamps;
}

/// The event made again, but for its id, which nothing else holds.
Event remade(const Event& event, const Fact& fact, const Stamp& stamp) {
  Event again = Event::make(fact, event.seq, 0, stamp.time, stamp.source);
  const std::size_t id_bytes = again.id().size();
  if (event.body.size() < id_mark.size() + id_bytes) return event;
  again.body.replace(id_mark.size(), id_bytes, event.body, id_mark.size(), id_bytes);
  again.traceparent = event.traceparent;
  again.change = event.change;
  return again;
}

std::optional<Entry> mended_but_for_times(Database& database, const EntryRow& row) {
  const Event& event = row.entry.event;
  Entry again = row.entry;
  const auto fits = [&](Event candidate) {
    again.event = std::move(candidate);
    const std::int64_t without_times = checksum_of(again);
    return proves(row.checksum, without_times) ||
           proves(row.checksum, with_times(without_times, again.at, row.timestamp));
  };
  if (fits(event)) return again;
  if (row.repeats() || event.seq <= Seq{} || event.seq >= seq_max) return std::nullopt;
  auto record = record_by_subject(database, event);
  // The checksum follows a whole body, and is lost with the last page of a large one.
  if (row.checksum.value_or(0) == 0) {
    if (record) again.event = with_data(event, record->record.data);
    return record && is_json_object(again.event.body) ? std::optional(std::move(again)) : std::nullopt;
  }
  if ((record && fits(with_data(event, record->record.data))) || fits(with_columns_from_body(event))) return again;

  std::vector<Stamp> stamps = likely_stamps(database, row);
  const auto fits_as = [&](const Fact& fact) {
    return std::ranges::any_of(stamps, [&](const Stamp& stamp) { return fits(remade(event, fact, stamp)); });
  };
  const auto fits_as_change = [&](const RecordKey& key, JsonView data) {
    return std::ranges::any_of(record_verbs,
                               [&](std::string_view verb) { return fits_as(Fact::of_record(key, verb, data)); });
  };
  if (event.body.find(data_mark) != std::string::npos && event.body.ends_with('}')) {
    if (fits_as({event.type, event.subject, false, event.data()})) return again;
    if (event.subject && fits_as_change(event.record_key(), event.data())) return again;
  }
  // It reads every record, so it comes last.
  if (!record) record = if_sound_at(event.seq, database.query("SELECT * FROM records WHERE seq = ?", event.seq));
  if (!record) return std::nullopt;
  for (Stamp& stamp : stamps) stamp.time = record->record.updated_at;
  return fits_as_change(record->key(), record->record.data.view()) ? std::optional(std::move(again)) : std::nullopt;
}

}  // namespace

std::optional<Record> RecordRow::mended(Database& database) const {
  if (proves(checksum, checksum_of(collection, record))) return record;
  const auto row = EntryRow::find(database, record.seq);
  if (!row || !row->is_sound()) return std::nullopt;
  const Event& event = row->entry.event;
  if (!event.about_record || event.subject != key().subject()) return std::nullopt;
  Record again{record.id, record.seq, record.created_at, event.timestamp(), JsonText(event.data())};
  if (event.type.ends_with(".created")) again.created_at = again.updated_at;
  // A copy's times are not its event's.
  if (record.origin) again = {record.id, record.seq, record.created_at, record.updated_at, again.data, record.origin};
  return !checksum || *checksum == checksum_of(collection, again) ? std::optional(std::move(again)) : std::nullopt;
}

std::optional<Entry> EntryRow::mended(Database& database) const {
  auto again = mended_but_for_times(database, *this);
  if (!again) return again;
  if (!proves(change_checksum, checksum_of({}, {again->event.change}))) again->event.change.clear();
  if (!repeats()) again->timestamp = again->event.timestamp();
  const std::int64_t without_times = checksum_of(*again);
  const auto fits = [&](std::int64_t computed) { return checksum && ((*checksum ^ computed) & lower_half) == 0; };
  if (fits(without_times) || fits(with_times(without_times, again->at, again->timestamp))) return again;

  // Too late a time only keeps the entry for longer.
  for (Rows rows = database.query("SELECT * FROM outbox WHERE seq > ? ORDER BY seq", entry.seq); rows.next();) {
    const EntryRow later = read(rows);
    if (!later.is_sound()) continue;
    again->at = later.entry.at;
    if (repeats()) again->timestamp = later.timestamp;
    return again;
  }
  again->at = Instant(Duration(find_counter(database, "box_time").value_or(0)));
  if (repeats()) again->timestamp = WallTime(Duration(find_counter(database, "last_event_time").value_or(0)));
  return again;
}

}  // namespace outboxd
