#include "store/checksums/rows.hpp"

#include <sqlite3.h>
#include <xxhash.h>

#include <bit>
#include <span>
#include <vector>

#include "base/problem.hpp"

namespace outboxd {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are summed as they lie in memory");

/// About what a row costs besides its body.
constexpr std::int64_t row_overhead_bytes = 80;

std::int64_t sum_of(std::span<const std::int64_t> numbers, std::span<const std::string_view> texts) {
  XXH64_hash_t sum = XXH3_64bits(numbers.data(), numbers.size_bytes());
  for (const std::string_view text : texts) sum = XXH3_64bits_withSeed(text.data(), text.size(), sum);
  return static_cast<std::int64_t>(sum);
}

std::optional<std::int64_t> integer_or_null(const Rows& rows, int column) {
  return rows.is_null(column) ? std::nullopt : std::optional(rows.integer(column));
}

std::optional<std::int64_t> checksum_of_change(std::string_view change) {
  return change.empty() ? std::nullopt : std::optional(checksum_of({}, {change}));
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
  const std::int64_t sum = checksum_of({number(record.seq), millis(record.created_at), millis(record.updated_at)},
                                       {collection, record.id, record.data.text()});
  const auto& origin = record.origin;
  return origin ? checksum_of({sum, number(origin->version), number(origin->arrived)}, {origin->source}) : sum;
}

bool is_json_object(std::string_view text) try {
  // An event is one level deeper than its data.
  return JsonText::parse(text, JsonText::depth_max + 1).view().is(JsonType::object);
} catch (const Problem&) {
  return false;
}

RecordRow RecordRow::read(const Rows& rows) {
  RecordRow row{
      rows.string(0),
      {rows.string(1), Seq{rows.integer(2)}, rows.wall_time(3), rows.wall_time(4), JsonText::trusted(rows.string(5))},
      integer_or_null(rows, 6)};
  if (!rows.is_null(8)) row.record.origin = {rows.string(7), Seq{rows.integer(8)}, Seq{rows.integer(9)}};
  return row;
}

bool RecordRow::is_sound() const { return checksum == checksum_of(collection, record); }

std::int64_t checksum_of(const Entry& entry) {
  const Event& event = entry.event;
  return checksum_of(
      {number(entry.seq), number(event.seq), entry.target ? static_cast<std::int64_t>(*entry.target) : -1,
       event.about_record ? 1 : 0, event.subject ? 1 : 0},
      {event.type, event.subject ? std::string_view(*event.subject) : "", event.traceparent, event.body,
       entry.sink_state});
}

std::int64_t with_times(std::int64_t checksum, Instant at, WallTime timestamp) {
  return checksum ^ static_cast<std::uint32_t>(checksum_of({millis(at), millis(timestamp)}, {}));
}

std::int64_t bytes_of(const Event& event) {
  return std::ssize(event.body) + std::ssize(event.change) + row_overhead_bytes;
}

std::string whole_type(std::string_view type, std::string_view subject, bool about_record) {
  for (const std::string_view verb : record_verbs) {
    if (about_record && type == verb.substr(0, 1))
      return (std::string(subject.substr(0, subject.find('/'))) += '.') += verb;
  }
  return std::string(type);
}

EntryRow EntryRow::read(const Rows& rows) {
  EntryRow row{{.seq = Seq{rows.integer(0)}, .at = rows.instant(1)},
               rows.wall_time(2),
               rows.integer(3),
               integer_or_null(rows, 12)};
  if (!rows.is_null(4)) row.entry.target = DestinationId{rows.integer(4)};
  row.entry.timestamp = row.timestamp;
  Event& event = row.entry.event;
  const Seq seq{rows.integer(rows.is_null(5) ? 0 : 5)};
  Fact fact{whole_type(rows.text(7), rows.text(8), rows.integer(6) != 0),
            rows.is_null(8) ? std::nullopt : std::optional(rows.string(8)), rows.integer(6) != 0,
            JsonView::trusted(rows.text(17))};
  if (rows.is_null(17) || (fact.about_record && !fact.subject)) {
    event = {seq, std::move(fact.type), std::move(fact.subject), fact.about_record, rows.string(10)};
  } else {
    event = Event::make(fact, seq, static_cast<std::uint64_t>(rows.integer(15)), row.timestamp, rows.text(16));
  }
  event.traceparent = rows.text(9);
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
    database.run(
        "INSERT INTO outbox VALUES (?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?, NULL, ?, nullif(?, ''), ?, NULL, NULL, NULL)",
        entry.seq, entry.at, timestamp, bytes, entry.target, event.about_record, event.type, event.subject,
        event.traceparent, event.body, checksum, event.change, checksum_of_change(event.change));
  } else {
    database.run(
        "INSERT INTO outbox (seq, at, timestamp, bytes, target, ref, sink_state, checksum) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        entry.seq, entry.at, timestamp, bytes, entry.target, event.seq, Blob{entry.sink_state}, checksum);
  }
  return bytes;
}

std::int64_t insert_entry_in_parts(Database& database, const Entry& entry, const EventParts& parts) {
  const Event& event = entry.event;
  const std::int64_t bytes = bytes_of(event);
  std::string_view type = event.type;
  if (event.about_record) type = type.substr(type.rfind('.') + 1, 1);
  const auto change = event.change.empty() ? std::nullopt : std::optional<std::string_view>(event.change);
  database.run("INSERT INTO outbox VALUES (?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, NULL, NULL, ?, ?, ?, ?, ?, ?)", entry.seq,
               entry.at, entry.timestamp, bytes, entry.target, event.about_record, type, event.subject,
               event.traceparent, with_times(checksum_of(entry), entry.at, entry.timestamp), change,
               checksum_of_change(event.change), parts.nonce, parts.source, parts.data.text());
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

}  // namespace outboxd
