#include "schedule/repeats.hpp"

#include <algorithm>

namespace outboxd {
namespace {

/// A calendar that is set back by up to this repeats no time, which covers any mix-up of zones. One that goes back
/// further would silence the event for too long.
constexpr Duration repeats_nothing_within = 48h;

}  // namespace

Turn turn_of(const ScheduledEvent& event, const BoxClock::Reading& time) {
  if (!event.rule.repeat) return {.time = time.wall};
  const Cron times = event.rule.times();
  // Time off that has not settled is made up for now, so that it makes one event. But it may yet be taken back.
  const Duration unsettled = std::max(0ms, time.timeline->arrival_of(time.wall, time.now) - time.now - Timeline::noise);
  // After a restore, receivers may drop a report that makes up for time off. So it must hold nothing of this run.
  const WallTime started = time.timeline->wall_at(time.timeline->run_began());
  const bool ends_at_start = event.rule.report && event.deliver_at <= started;
  const WallTime last = times.last_between(event.deliver_at, ends_at_start ? std::min(started, time.wall) : time.wall);
  return {last, times.last_between(event.deliver_at, std::min(last, time.wall - unsettled)), times.after(last)};
}

WallTime first_time_after(const ScheduledEvent& event, WallTime since) {
  const bool counts = event.last_time <= since + repeats_nothing_within;
  return event.rule.times().after(counts ? std::max(since, event.last_time) : since);
}

WallTime reviewed_time(const ScheduledEvent& event, const BoxClock::Reading& time) {
  const WallTime first = first_time_after(event, std::min(event.corrected(*time.timeline).created_at, time.wall));
  const bool is_still_a_time = event.rule.times().after(event.deliver_at - 1ms) == event.deliver_at;
  return is_still_a_time ? std::min(first, event.deliver_at) : first;
}

}  // namespace outboxd
