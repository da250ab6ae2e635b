// Mends the outbox, and says exactly which events are missing from it.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "repair/inspection.hpp"
#include "repair/mending.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

std::optional<Entry> mended_entry(Database& database, EntryRow row) {
  if (auto entry = row.mended(database)) return entry;
  // The row's own seq may be what is damaged. The event's id holds it too.
  const auto seq =
      row.entry.event.body.starts_with(R"({"id":")") ? seq_of_event_id(row.entry.event.id()) : std::nullopt;
  if (!seq || !row.checksum) return std::nullopt;
  row.entry.seq = row.entry.event.seq = *seq;
  return row.is_sound() ? std::optional(std::move(row.entry)) : std::nullopt;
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
  for (const EntryRow& row : damaged_rows.entries) {
    const Seq seq = row.entry.seq;
    if (const auto stored = EntryRow::find(database, seq); stored && !stored->is_sound()) {
      database.run("DELETE FROM outbox WHERE seq = ?", seq);
    }
    const auto entry = mended_entry(database, row);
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
    mended.lines.push_back(lost_events(stretch, pruned_through));
    last_lost = stretch.second;
  }
  write_counter(database, "removed_through", std::max(removed_through, number(last_lost)));
  database.run("DELETE FROM dead_letters WHERE event_seq NOT IN (SELECT seq FROM outbox)");
  return last_lost;
}

}  // namespace outboxd
