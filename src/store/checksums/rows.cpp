#include "store/checksums/rows.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "base/problem.hpp"

namespace outboxd {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are summed as they lie in memory");

/// About what a row costs besides its body.
constexpr std::int64_t row_overhead_bytes = 80;
constexpr std::string_view data_mark = R"(,"data":)";
/// All that comes before an event's data is shorter.
constexpr std::size_t envelope_bytes_max = 2048;

std::optional<std::int64_t> integer_or_null(const Rows& rows, int column) {
  return rows.is_null(column) ? std::nullopt : std::optional(rows.integer(column));
}

/// Any change to what is summed changes about half the bits of the sum.
bool is_itself_damaged(std::int64_t stored, std::int64_t computed) {
  return std::popcount(static_cast<std::uint64_t>(stored ^ computed)) <= 2;
}

/// Flips each of the first bits of `text` in turn, and leaves the one flipped for which `fits` holds.
template <typename Fits>
bool flip_until(std::string& text, std::size_t bytes, const Fits& fits) {
  for (std::size_t bit = 0; bit < 8 * std::min(bytes, text.size()); ++bit) {
    const auto flip = [&] { text[bit / 8] = static_cast<char>(text[bit / 8] ^ (1 << (bit % 8))); };
    flip();
    if (fits()) return true;
    flip();
  }
  return false;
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

}  // namespace

std::int64_t checksum_of(std::initializer_list<std::int64_t> numbers, std::initializer_list<std::string_view> texts) {
  XXH64_hash_t sum = XXH3_64bits(numbers.begin(), numbers.size() * sizeof(std::int64_t));
  for (const std::string_view text : texts) sum = XXH3_64bits_withSeed(text.data(), text.size(), sum);
  return static_cast<std::int64_t>(sum);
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
  if (checksum && is_itself_damaged(*checksum, checksum_of(collection, record))) return record;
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
  EntryRow row{{.seq = Seq{rows.integer(0)}, .at = rows.instant(1)}, rows.wall_time(2), integer_or_null(rows, 12)};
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
  const std::int64_t bytes = std::ssize(event.body) + std::ssize(event.change) + row_overhead_bytes;
  if (event.seq == entry.seq) {
    database.run("INSERT INTO outbox VALUES (?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?, NULL, ?, nullif(?, ''), ?)", entry.seq,
                 entry.at, timestamp, bytes, entry.target, event.about_record, event.type, event.subject,
                 event.traceparent, event.body, checksum_of(entry), event.change, checksum_of_change(event.change));
  } else {
    database.run(
        "INSERT INTO outbox (seq, at, timestamp, bytes, target, ref, sink_state, checksum) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        entry.seq, entry.at, timestamp, bytes, entry.target, event.seq, Blob{entry.sink_state}, checksum_of(entry));
  }
  return bytes;
}

std::optional<EntryRow> EntryRow::find(Database& database, Seq seq) {
  Rows rows = database.query("SELECT * FROM outbox WHERE seq = ?", seq);
  return rows.next() ? std::optional(read(rows)) : std::nullopt;
}

bool EntryRow::is_sound() const {
  return is_sound_but_for_change() && change_checksum == checksum_of_change(entry.event.change);
}

bool EntryRow::is_sound_but_for_change() const { return checksum == checksum_of(entry); }

std::optional<Entry> EntryRow::mended(Database& database) const {
  auto again = is_sound_but_for_change() ? entry : mended_but_for_change(database);
  if (!again) return again;
  std::string& change = again->event.change;
  const auto fits = [&] { return change_checksum == checksum_of_change(change); };
  const bool is_whole = change_checksum && is_itself_damaged(*change_checksum, checksum_of({}, {change}));
  if (!is_whole && !flip_until(change, envelope_bytes_max, fits)) change.clear();
  return again;
}

std::optional<Entry> EntryRow::mended_but_for_change(Database& database) const {
  if (checksum && is_itself_damaged(*checksum, checksum_of(entry))) return entry;
  if (repeats()) return std::nullopt;
  Entry again = entry;
  Event& event = again.event;
  // The checksum follows the body, and is lost with the last page of a large one.
  const bool is_provable = checksum.value_or(0) != 0;
  const auto fits = [&] { return is_provable ? *checksum == checksum_of(again) : is_json_object(event.body); };

  const auto data_at = event.body.find(data_mark);
  if (const auto record = sound_record_of(database, event); record && data_at != std::string::npos) {
    event.body = event.body.substr(0, data_at).append(data_mark).append(record->data.text()) + '}';
    if (fits()) return again;
    event.body = entry.event.body;
  }
  if (!is_provable) return std::nullopt;
  // No record holds the rest of an event. It is short enough to search for a single flipped bit.
  const bool found = flip_until(event.body, std::min(data_at, envelope_bytes_max), fits) ||
                     flip_until(event.type, envelope_bytes_max, fits) ||
                     flip_until(event.traceparent, envelope_bytes_max, fits) ||
                     (event.subject && flip_until(*event.subject, envelope_bytes_max, fits));
  return found ? std::optional(std::move(again)) : std::nullopt;
}

}  // namespace outboxd
