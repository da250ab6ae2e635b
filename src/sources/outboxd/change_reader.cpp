#include "sources/outboxd/change_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "model/erased.hpp"
#include "model/every_mirror.hpp"
#include "store/box_marks.hpp"
#include "store/checksums/checked_tables.hpp"
#include "store/tables/jumps.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"

namespace outboxd::follow {
namespace {

constexpr int read_rows_max = 20'000;

}  // namespace

ChangeReader::ChangeReader(Database& database, const std::vector<std::string>& collections, const Where& where)
    : database_(database), collections_(collections), where_(where), epoch_(epoch_of(database)) {}

// The entry's time shows a data folder that was put back as a whole, as with a virtual machine: that makes no jump.
std::string ChangeReader::cursor_at(Seq seq) const {
  const auto stamp = database_.integer("SELECT timestamp FROM outbox WHERE seq = ?", seq);
  return fmt::format("{}.{}.{}", number(seq), epoch_, stamp.value_or(0));
}

std::optional<Seq> ChangeReader::resume(const std::string& cursor) const {
  const auto parts = split(cursor, '.');
  const auto given = parts.size() == 3 && parts[1] == epoch_ ? parse_integer(parts[0]) : std::nullopt;
  if (!given || *given < 0) return std::nullopt;
  const Seq seq{*given};
  if (!is_in_history(database_, seq) || (cursor != cursor_at(seq) && has_entry(database_, seq))) return std::nullopt;
  return last_pruned_change(database_, collections_) <= seq ? std::optional(seq) : std::nullopt;
}

std::optional<Seq> ChangeReader::read(Seq after, std::size_t page_bytes, std::vector<Change>& changes) const {
  Rows rows = database_.query("SELECT seq, at, target, subject FROM outbox WHERE seq > ? ORDER BY seq", after);
  std::size_t bytes = 0;
  Instant committed_at;
  for (int read = 0; rows.next(); ++read) {
    // All entries of one commit have the same time.
    const bool begins_commit = std::exchange(committed_at, rows.instant(1)) != rows.instant(1);
    if (begins_commit && (bytes >= page_bytes || read >= read_rows_max)) return after;
    after = Seq{rows.integer(0)};
    if (!rows.is_null(2) && DestinationId{rows.integer(2)} != every_mirror) continue;
    const std::string_view subject = rows.text(3);
    const std::size_t slash = subject.find('/');
    if (slash == std::string_view::npos || std::ranges::count(collections_, subject.substr(0, slash)) == 0) continue;
    const auto entry = find_entry(database_, after);
    if (!entry) fail_as_damaged(database_, fmt::format("Event {} is out of its place", number(after)));
    if (auto change = change_of(*entry)) bytes += changes.emplace_back(std::move(*change)).bytes();
  }
  return std::nullopt;
}

std::optional<Change> ChangeReader::change_of(const Entry& entry) const {
  const Event& event = entry.event;
  const RecordKey key = event.record_key();
  Change change{.collection = key.collection, .record = {.id = key.id}, .is_silent = entry.target.has_value()};
  // Ahead of the notice too, or the follower would show an older version beside the rest of this commit.
  change.erases = is_erased(event) && event.json().find("record_id").has_value();
  if (change.erases || event.is_record("deleted")) return change;
  const bool creates = event.is_record("created");
  if (!creates && !event.is_record("updated")) return std::nullopt;

  // A version that has been replaced has only its event's time. The last one puts that right.
  auto record = find_sound_record(database_, key);
  if (!record || record->seq != event.seq) {
    const WallTime written = event.timestamp();
    const WallTime made = record ? std::min(record->created_at, written) : written;
    record = Record{key.id, event.seq, made, written, JsonText(event.data()), record ? record->origin : std::nullopt};
  }
  if (where_.holds(RecordView::of(*record))) {
    change.record = std::move(*record);
  } else if (creates) {
    return std::nullopt;
  }
  return change;
}

}  // namespace outboxd::follow
