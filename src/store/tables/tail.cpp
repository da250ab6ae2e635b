#include "store/tables/tail.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "store/checksums/checked_tables.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr std::string_view records_prefix = "records/";
constexpr auto moved = std::to_array<std::string_view>({"last_seq", "box_time", "last_event_time", "events_bytes"});

}  // namespace

Tail Tail::read(Database& database, Damaged damaged) {
  const auto stored = [&](std::string_view name) {
    return Seq{damaged == Damaged::throws ? read_stored_counter(database, name)
                                          : find_counter(database, name).value_or(0)};
  };
  Tail tail{stored("tail_through")};
  if (tail.through == Seq{}) return tail;
  const Seq counted = stored("last_seq");
  Rows rows = database.query("SELECT * FROM outbox WHERE seq > ? AND seq <= ?", counted, tail.through);
  while (rows.next()) {
    EntryRow row = EntryRow::read(rows);
    const Seq expected = next(std::max(counted, tail.last_seq));
    const bool is_sound = row.is_sound();
    if (damaged == Damaged::throws && (!is_sound || row.entry.seq != expected)) {
      const std::string what = fmt::format("Event {} is damaged", number(expected));
      if (row.entry.seq != expected || !row.mended(database)) fail_as_damaged(database, what);
      database.report_damage(what);
    }
    const auto entry = is_sound ? std::move(row.entry) : row.mended(database);
    if (!entry) continue;
    tail.last_seq = entry->seq;
    // The time of one that is mended may be an older guess.
    tail.at = std::max(tail.at, entry->at);
    tail.timestamp = entry->timestamp;
    tail.bytes += bytes_of(entry->event);
    if (entry->event.is_record("created")) ++tail.created[entry->event.record_key().collection];
  }
  return tail;
}

bool Tail::moves(std::string_view counter) {
  return counter.starts_with(records_prefix) || std::ranges::count(moved, counter) > 0;
}

std::int64_t Tail::applied_to(std::string_view counter, std::int64_t stored) const {
  if (last_seq == Seq{}) return stored;
  if (counter == "last_seq") return number(last_seq);
  if (counter == "box_time") return std::max(stored, millis(at));
  if (counter == "last_event_time") return millis(timestamp);
  if (counter == "events_bytes") return stored + bytes;
  const auto found = created.find(counter.substr(records_prefix.size()));
  return stored + (found == created.end() ? 0 : found->second);
}

void count_tail(Database& database, Tail::Damaged damaged) {
  const Tail tail = Tail::read(database, damaged);
  if (tail.through == Seq{}) return;
  std::vector<std::string> names(moved.begin(), moved.end());
  for (const auto& each : tail.created) names.push_back(std::string(records_prefix) + each.first);
  for (const std::string& name : names) {
    if (const auto stored = find_counter(database, name)) write_counter(database, name, tail.applied_to(name, *stored));
  }
  write_counter(database, "tail_through", 0);
}

}  // namespace outboxd
