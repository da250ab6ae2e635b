#include "schedule/reports/cut.hpp"

#include <algorithm>

#include "store/checksums/checked_tables.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

constexpr int cuts_max = 1000;
/// A stamp may be this far from what its period says.
constexpr Duration slack = 2 * Timeline::noise;

WallTime stamp_at(Instant instant, const Period& period) {
  return WallTime(instant.time_since_epoch() + period.stamped);
}

bool is_among(const std::vector<TimeSpan>& spans, WallTime stamp) {
  return std::ranges::any_of(spans, [&](const TimeSpan& span) { return span.holds(stamp); });
}

std::int64_t digest_of(std::string_view id, WallTime stamp) { return checksum_of({millis(stamp)}, {id}); }

}  // namespace

void Cut::move_to_its_time(Database& database, Seq limit, WallTime now) {
  for (; seq > limit; seq = previous(seq)) {
    const auto entry = find_entry(database, seq);
    if (!entry || entry->timestamp < time || entry->timestamp > now) return;
    at = entry->at;
  }
}

std::optional<Cut> find_cut(Database& database, std::string_view key, std::string_view collection) {
  require_whole(database, "report_cuts");
  Rows rows = database.query("SELECT seq, at, time FROM report_cuts WHERE key = ? AND collection = ?", key, collection);
  if (!rows.next()) return std::nullopt;
  return Cut{Seq{rows.integer(0)}, rows.instant(1), rows.wall_time(2)};
}

void save_cut(Transaction& transaction, std::string_view key, std::string_view collection, const Cut& cut) {
  Database& database = transaction.database();
  database.run("INSERT OR REPLACE INTO report_cuts VALUES (?, ?, ?, ?, ?)", key, collection, cut.seq, cut.at, cut.time);
  database.run(R"(
    DELETE FROM report_cuts WHERE (key, collection) IN (
      SELECT key, collection FROM report_cuts
      WHERE NOT EXISTS (SELECT 1 FROM scheduled WHERE key = report_cuts.key AND instr(report, report_cuts.collection))
      ORDER BY at DESC LIMIT -1 OFFSET ?))",
               cuts_max);
}

CreatedAfter::CreatedAfter(const Cut& cut, std::string collection, const Timeline& timeline, Database& database)
    : cut_(cut),
      collection_(std::move(collection)),
      database_(database),
      earliest_(cut.time - slack),
      overlap_ends_(cut.at),
      read_through_(cut.seq) {
  const std::vector<Period>& periods = timeline.periods();
  const auto end_of = [&](std::size_t at) { return at + 1 < periods.size() ? periods[at + 1].began : never; };
  for (std::size_t at = 0; at < periods.size(); ++at) {
    if (end_of(at) < cut.at) continue;
    earliest_ = std::min(earliest_, stamp_at(std::max(periods[at].began, cut.at), periods[at]) - slack);
  }
  // Where events were pruned before their report was made, the cut could not move back to its time.
  const auto period = std::ranges::upper_bound(periods, cut.at, {}, &Period::began);
  if (period != periods.begin()) cut_.time = std::max(cut.time, stamp_at(cut.at, *std::prev(period)) - slack);
  WallTime latest = earliest_;
  // A period may be dated a little after its first stamp.
  for (std::size_t at = 0; at < periods.size() && periods[at].began <= cut.at + slack; ++at) {
    const TimeSpan span{stamp_at(periods[at].began, periods[at]) - slack,
                        stamp_at(std::min(end_of(at), cut.at), periods[at]) + slack};
    if (span.end > earliest_) stamps_before_.push_back(span);
    latest = std::max(latest, span.end);
  }
  for (std::size_t at = 0; at < periods.size(); ++at) {
    const Instant passes(latest.time_since_epoch() + slack - periods[at].stamped);
    if (passes >= periods[at].began) overlap_ends_ = std::max(overlap_ends_, std::min(passes, end_of(at)));
  }
}

bool CreatedAfter::holds(const Record& record) {
  if (record.origin) return record.origin->arrived > cut_.seq;
  if (record.seq <= cut_.seq) return false;
  if (record.created_at == record.updated_at) return true;
  if (record.created_at < earliest_) return false;
  if (!is_among(stamps_before_, record.created_at) || has_creation(record)) return true;
  const bool may_be_pruned = Seq{read_counter(database_, "removed_through")} > cut_.seq;
  return may_be_pruned && record.created_at >= cut_.time;
}

bool CreatedAfter::has_creation(const Record& record) {
  if (read_through_ < record.seq) {
    scan_entries(database_, read_through_, [&](const Entry& entry) {
      read_through_ = entry.at > overlap_ends_ ? seq_max : entry.seq;
      const Event& event = entry.event;
      if (entry.seq == event.seq && event.is_record("created") && is_among(stamps_before_, event.timestamp())) {
        const RecordKey key = event.record_key();
        if (key.collection == collection_) creations_.insert(digest_of(key.id, event.timestamp()));
      }
      return read_through_ < record.seq;
    });
  }
  return creations_.contains(digest_of(record.id, record.created_at));
}

}  // namespace outboxd
