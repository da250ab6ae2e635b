#include "store/checksums/rows.hpp"

#include <sqlite3.h>
#include <xxhash.h>

#include <bit>
#include <span>
#include <vector>

#include "base/problem.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are summed as they lie in memory");

/// About what a row costs besides its body.
constexpr std::int64_t row_overhead_bytes = 80;
constexpr std::string_view data_mark = R"(,"data":)";
constexpr std::string_view id_mark = R"({"id":")";
constexpr std::int64_t lower_half = 0xFFFFFFFF;

std::int64_t sum_of(std::span<const std::int64_t> numbers, std::span<const std::string_view> texts) {
  XXH64_hash_t sum = XXH3_64bits(numbers.data(), numbers.size_bytes());
  for (const std::string_view text : texts) sum = XXH3_64bits_withSeed(text.data(), text.size(), sum);
  return static_cast<std::int64_t>(sum);
}

std::optional<std::int64_t> integer_or_null(const Rows& rows, int column) {
  return rows.is_null(column) ? std::nullopt : std::optional(rows.integer(column));
}

/// Either half is proof enough, since the checksum may be what is damaged.
bool proves(std::optional<std::int64_t> stored, std::int64_t computed) {
  return stored && (((*stored ^ computed) & lower_half) == 0 || ((*stored ^ computed) & ~lower_half) == 0);
}

/// The upper half still proves the entry where only a time is damaged.
std::int64_t with_times(std::int64_t checksum, Instant at, WallTime timestamp) {
  return checksum ^ (checksum_of({millis(at), millis(timestamp)}, {}) & lower_half);
}

std::int64_t bytes_of(const Event& event) {
  return std::ssize(event.body) + std::ssize(event.change) + row_overhead_bytes;
}

std::optional<Record> sound_record_of(Database& database, const Event& event) {
  if (!event.about_record || !event.subject) return std::nullopt;
  const RecordKey key = RecordKey::of_subject(*event.subject);
  Rows rows = database.query("SELECT * FROM records WHERE collection = ? AND id = ?", key.collection, key.id);
  if (!rows.next()) return std::nullopt;
  RecordRow row = RecordRow::read(rows);
  return row.is_sound() && row.record.seq == event.seq ? std::optional(std::move(row.record)) : std::nullopt;
}

std::optional<std::int64_t> checksum_of_change(std::string_view change) {
  return change.empty() ? std::nullopt : std::optional(checksum_of({}, {change}));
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

/// The event with the data that its record has, if that is still at the event's version.
Event with_data_from_record(Database& database, Event event) {
  const auto record = sound_record_of(database, event);
  const auto data_at = event.body.find(data_mark);
  if (record && data_at != std::string::npos) {
    event.body = event.body.substr(0, data_at).append(data_mark).append(record->data.text()) + '}';
  }
  return event;
}

/// The box's name, which its settings may have changed.
std::string source_near(Database& database, Seq seq) {
  for (const Seq neighbour : {previous(seq), next(seq)}) {
    const auto row = EntryRow::find(database, neighbour);
    if (row && !row->repeats() && row->is_sound()) return row->entry.event.json()["source"].string();
  }
  return read_property(database, "source");
}

/// The event with all that comes before its data made again, but for its id, which nothing else holds.
Event with_body_from_columns(Database& database, Event event, WallTime timestamp) {
  const auto data_at = event.body.find(data_mark);
  if ((event.about_record && !event.subject) || event.seq <= Seq{} || event.seq >= seq_max) return event;
  const auto record = sound_record_of(database, event);
  if (!record && data_at == std::string::npos) return event;
  const Fact fact{event.type, event.subject, event.about_record, record ? record->data.view() : event.data()};
  Event again = Event::make(fact, event.seq, 0, timestamp, source_near(database, event.seq));
  const std::size_t id_bytes = again.id().size();
  if (event.body.size() < id_mark.size() + id_bytes) return event;
  event.body = again.body.replace(id_mark.size(), id_bytes, event.body, id_mark.size(), id_bytes);
  return event;
}

}  // namespace

std::int64_t checksum_of(std::initializer_list<std::int64_t> numbers, std::initializer_list<std::string_view> texts) {
  return sum_of({numbers.begin(), numbers.size()}, {texts.begin(), texts.size()});
}

bool ends_with_its_checksum(const Rows& row) {
  std::vector<std::int64_t> numbers;
  std::vector<std::string_view> texts;
  int column = 0;
  for (; column < row.columns() && std::string_view(sqlite3_column_name(row.handle(), column)) != "checksum";
       ++column) {
    if (sqlite3_column_type(row.handle(), column) == SQLITE_INTEGER) {
      numbers.push_back(row.integer(column));
    } else {
      texts.push_back(row.text(column));
    }
  }
  return integer_or_null(row, column) == sum_of(numbers, texts);
}

std::int64_t checksum_of(std::string_view collection, const Record& record) {
  return checksum_of({number(record.seq), millis(record.created_at), millis(record.updated_at)},
                     {collection, record.id, record.data.text()});
}

bool is_json_object(std::string_view text) try {
  // An event is one level deeper than its data.
  return JsonText::parse(text, JsonText::depth_max + 1).view().is(JsonType::object);
} catch (const Problem&) {
  return false;
}

RecordRow RecordRow::read(const Rows& rows) {
  return {
      rows.string(0),
      {rows.string(1), Seq{rows.integer(2)}, rows.wall_time(3), rows.wall_time(4), JsonText::trusted(rows.string(5))},
      integer_or_null(rows, 6)};
}

bool RecordRow::is_sound() const { return checksum == checksum_of(collection, record); }

std::optional<Record> RecordRow::mended(Database& database) const {
  if (proves(checksum, checksum_of(collection, record))) return record;
  const auto row = EntryRow::find(database, record.seq);
  if (!row || !row->is_sound()) return std::nullopt;
  const Event& event = row->entry.event;
  if (!event.about_record || event.subject != key().subject()) return std::nullopt;
  Record again{record.id, record.seq, record.created_at, event.timestamp(), JsonText(event.data())};
  if (event.type.ends_with(".created")) again.created_at = again.updated_at;
  return !checksum || *checksum == checksum_of(collection, again) ? std::optional(std::move(again)) : std::nullopt;
}

std::int64_t checksum_of(const Entry& entry) {
  const Event& event = entry.event;
  return checksum_of(
      {number(entry.seq), number(event.seq), entry.target ? static_cast<std::int64_t>(*entry.target) : -1,
       event.about_record ? 1 : 0, event.subject ? 1 : 0},
      {event.type, event.subject ? std::string_view(*event.subject) : "", event.traceparent, event.body,
       entry.sink_state});
}

EntryRow EntryRow::read(const Rows& rows) {
  EntryRow row{{.seq = Seq{rows.integer(0)}, .at = rows.instant(1)},
               rows.wall_time(2),
               rows.integer(3),
               integer_or_null(rows, 12)};
  if (!rows.is_null(4)) row.entry.target = DestinationId{rows.integer(4)};
  row.entry.timestamp = row.timestamp;
  Event& event = row.entry.event;
  event.seq = Seq{rows.integer(rows.is_null(5) ? 0 : 5)};
  event.about_record = rows.integer(6) != 0;
  event.type = rows.text(7);
  if (!rows.is_null(8)) event.subject = rows.text(8);
  event.traceparent = rows.text(9);
  event.body = rows.text(10);
  row.entry.sink_state = rows.text(11);
  if (!rows.is_null(13)) event.change = rows.text(13);
  row.change_checksum = integer_or_null(rows, 14);
  return row;
}

std::int64_t insert_entry(Database& database, const Entry& entry, WallTime timestamp) {
  const Event& event = entry.event;
  const std::int64_t bytes = bytes_of(event);
  const std::int64_t checksum = with_times(checksum_of(entry), entry.at, timestamp);
  if (event.seq == entry.seq) {
    database.run("INSERT INTO outbox VALUES (?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?, NULL, ?, nullif(?, ''), ?)", entry.seq,
                 entry.at, timestamp, bytes, entry.target, event.about_record, event.type, event.subject,
                 event.traceparent, event.body, checksum, event.change, checksum_of_change(event.change));
  } else {
    database.run(
        "INSERT INTO outbox (seq, at, timestamp, bytes, target, ref, sink_state, checksum) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        entry.seq, entry.at, timestamp, bytes, entry.target, event.seq, Blob{entry.sink_state}, checksum);
  }
  return bytes;
}

std::optional<EntryRow> EntryRow::find(Database& database, Seq seq) {
  Rows rows = database.query("SELECT * FROM outbox WHERE seq = ?", seq);
  return rows.next() ? std::optional(read(rows)) : std::nullopt;
}

bool EntryRow::is_sound() const {
  if (bytes != bytes_of(entry.event) || change_checksum != checksum_of_change(entry.event.change)) return false;
  const std::int64_t without_times = checksum_of(entry);
  return checksum == with_times(without_times, entry.at, timestamp) ||
         (checksum == without_times && (repeats() || timestamp == entry.event.timestamp()));
}

std::optional<Entry> EntryRow::mended(Database& database) const {
  auto again = mended_but_for_times(database);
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

std::optional<Entry> EntryRow::mended_but_for_times(Database& database) const {
  Entry again = entry;
  const auto fits = [&](Event event) {
    again.event = std::move(event);
    const std::int64_t without_times = checksum_of(again);
    return proves(checksum, without_times) || proves(checksum, with_times(without_times, entry.at, timestamp));
  };
  if (fits(entry.event)) return again;
  if (repeats()) return std::nullopt;
  // The checksum follows the body, and is lost with the last page of a large one.
  if (checksum.value_or(0) == 0) {
    again.event = with_data_from_record(database, entry.event);
    const bool is_remade = sound_record_of(database, entry.event) && is_json_object(again.event.body);
    return is_remade ? std::optional(std::move(again)) : std::nullopt;
  }
  const bool found = fits(with_data_from_record(database, entry.event)) || fits(with_columns_from_body(entry.event)) ||
                     fits(with_body_from_columns(database, entry.event, timestamp));
  return found ? std::optional(std::move(again)) : std::nullopt;
}

}  // namespace outboxd
