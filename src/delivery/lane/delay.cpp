#include "delivery/lane/delay.hpp"

#include <algorithm>

#include "store/tables/damage.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/progress.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr std::size_t ended_per_step_max = 2000;
/// Time off may come to count meanwhile.
constexpr Duration sleep_max = 1s;

}  // namespace

Instant Delay::end_those_over(Backlog& backlog) const {
  if (!backlog.owed().first_delayed()) return never;
  const auto is_over = [&](const Owed& owed) { return length_ == 0s || box_time_of_end(owed) <= time_.now; };
  backlog.end_delays(is_over, ended_per_step_max);
  const auto rest = backlog.owed().first_delayed();
  if (!rest) return never;
  return is_over(*rest) ? time_.now : std::min(box_time_of_end(*rest), time_.now + sleep_max);
}

Instant Delay::start_of(const Owed& owed) const {
  // The event of a replay is older than its entry.
  const Instant made = time_.instant_of(owed.delayed_from.value());
  return made + Timeline::noise < owed.at ? made : owed.at;
}

WallTime Delay::end_of(const Owed& owed) const {
  // The event's own stamp, unless that has been found wrong.
  const WallTime corrected = time_.timeline->wall_at(start_of(owed));
  const WallTime stamp = owed.delayed_from.value();
  return (std::chrono::abs(corrected - stamp) < Timeline::noise ? stamp : corrected) + length_;
}

Instant Delay::due_since(const Owed& owed) const {
  if (!owed.delayed_from) return owed.at;
  const Instant ended = box_time_of_end(owed);
  return ended > time_.now ? owed.at : std::max(ended, owed.at);
}

std::optional<Instant> Delay::oldest_due_since(const Backlog& backlog) const {
  if (backlog.tally().due() == 0) return std::nullopt;
  auto oldest = backlog.owed().oldest();
  if (oldest && backlog.owed().is_delayed(*oldest)) oldest = backlog.find_express();
  return oldest ? std::optional(due_since(*oldest)) : std::nullopt;
}

Drop Delay::recheck(Loader& loader, const Owed& owed) const {
  const Filter* filter = intake_.delaying_filter(owed.seq);
  if (filter == nullptr) return Drop::none;
  const auto entry = loader.entry(owed.seq);
  if (!filter->needs_recheck(entry->event)) return Drop::none;
  // It was dropped while in flight, and the box stopped before that request ended.
  if (const Drop why = why_dropped(loader.database(), intake_.destination().id, owed.seq); is_by_delay(why)) return why;
  std::optional<Record> record;
  try {
    record = find_record(loader.database(), entry->event.record_key());
  } catch (const Problem& problem) {
    // A reminder too many is better than one lost to damage, be that of the record or of the index that hides it.
    if (problem.is(code::data_damaged)) return Drop::none;
    throw;
  }
  return filter->recheck(entry->event, record ? std::optional(record->data.view()) : std::nullopt);
}

void find_lapsed(Backlog& backlog, const Intake& intake, Database& database, std::span<const Entry> changes,
                 const std::function<void(const Owed&, Drop)>& give_up) {
  for (const Entry& change : changes) {
    if (backlog.tally().pending == 0 || !intake.may_end_a_delay(change)) continue;
    const auto data = change.event.is_record("deleted") ? std::nullopt : std::optional(change.event.data());
    Seq below = change.seq;
    while (const auto owed = backlog.write_out_and_find_last_about(change.event.subject.value(), below)) {
      below = owed->seq;
      const Filter* filter = intake.delaying_filter(owed->seq);
      const auto entry = filter != nullptr ? find_entry(database, owed->seq) : std::nullopt;
      if (entry && !filter->needs_recheck(entry->event)) continue;
      if (const Drop why = entry ? filter->recheck(entry->event, data) : Drop::none; why != Drop::none) {
        give_up(*owed, why);
      } else {
        // The older ones under the same filter pass as this one does, so a change costs one look however many wait.
        below = intake.filter_start(owed->seq);
      }
    }
  }
}

}  // namespace outboxd
