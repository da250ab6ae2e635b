// Mends the outbox, and says exactly which events are missing from it.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "model/moved_event.hpp"
#include "repair/inspection.hpp"
#include "repair/mending.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr std::size_t gaps_tried_max = 100;

std::optional<Entry> mended_entry(Database& database, EntryRow row, const std::vector<Stretch>& gaps) {
  if (auto entry = row.mended(database)) return entry;
  Event& event = row.entry.event;
  if (row.repeats() || !row.checksum || !is_json_object(event.body)) return std::nullopt;
  // The row's own seq may be what is damaged, which leaves a gap.
  const Event as_read = event;
  for (const Stretch& gap : gaps) {
    row.entry.seq = event.seq = gap.first;
    for (const std::string& candidate : {as_read.body, body_at(as_read, gap.first)}) {
      event.body = candidate;
      row.bytes = bytes_of(event);
      if (row.is_sound()) return std::move(row.entry);
    }
  }
  return std::nullopt;
}

/// The stretches, joined where they touch, without the entries that are there after all.
std::vector<Stretch> still_missing(Database& database, std::vector<Stretch> stretches) {
  std::ranges::sort(stretches);
  std::vector<Stretch> missing;
  const auto add = [&](Seq first, Seq last) {
    if (first > last) return;
    if (missing.empty() || first > next(missing.back().second)) missing.emplace_back(first, last);
    missing.back().second = std::max(missing.back().second, last);
  };
  for (auto [first, last] : stretches) {
    for (Rows rows = database.query("SELECT seq FROM outbox WHERE seq BETWEEN ? AND ? ORDER BY seq", first, last);
         rows.next();) {
      add(first, Seq{rows.integer(0) - 1});
      first = Seq{rows.integer(0) + 1};
    }
    add(first, last);
  }
  return missing;
}

}  // namespace

Seq mend_entries(Database& database, const DamagedRows& damaged_rows, Mended& mended) {
  const Seq pruned_through{read_counter(database, "pruned_through")};
  const Seq last_seq{read_counter(database, "last_seq")};
  const std::int64_t removed_through = std::max(read_counter(database, "removed_through"), number(pruned_through));

  std::vector<Stretch> suspect = damaged_rows.holes;
  std::vector<Stretch> gaps = damaged_rows.entries.empty() ? std::vector<Stretch>() : find_gaps(database);
  gaps.resize(std::min(gaps.size(), gaps_tried_max));
  for (const EntryRow& row : damaged_rows.entries) {
    const Seq seq = row.entry.seq;
    if (const auto stored = EntryRow::find(database, seq); stored && !stored->is_sound()) {
      database.run("DELETE FROM outbox WHERE seq = ?", seq);
    }
    const auto entry = mended_entry(database, row, gaps);
    if (entry && !EntryRow::find(database, entry->seq)) {
      insert_entry(database, *entry, entry->timestamp);
      mended.add_mended(fmt::format("Event {} was damaged, and is mended", number(entry->seq)));
      mended.lines.back().events = {entry->seq, entry->seq};
    } else if (seq > Seq{} && seq <= last_seq) {
      suspect.emplace_back(seq, seq);
    }
  }
  for (Rows rows =
           database.query("SELECT seq FROM outbox WHERE ref IS NOT NULL AND ref NOT IN (SELECT seq FROM outbox)");
       rows.next();) {
    suspect.emplace_back(Seq{rows.integer(0)}, Seq{rows.integer(0)});
  }
  database.run("DELETE FROM outbox WHERE ref IS NOT NULL AND ref NOT IN (SELECT seq FROM outbox)");

  write_counter(database, "removed_through", removed_through);
  std::ranges::copy(find_gaps(database), std::back_inserter(suspect));
  Seq last_lost{};
  for (const Stretch& stretch : still_missing(database, std::move(suspect))) {
    mended.lines.push_back(lost_events(stretch, stretch.second == damaged_rows.guessed_end ? seq_max : pruned_through));
    last_lost = stretch.second;
  }
  write_counter(database, "removed_through", std::max(removed_through, number(last_lost)));
  database.run("DELETE FROM dead_letters WHERE event_seq NOT IN (SELECT seq FROM outbox)");
  return last_lost;
}

}  // namespace outboxd
