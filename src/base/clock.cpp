#include "base/clock.hpp"

#include <algorithm>
#include <ctime>

namespace outboxd {
namespace {

class SystemClock final : public Clock {
 public:
  Duration steady() const override {
    // Unlike the standard's steady clock, this one goes on while the machine is suspended.
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return std::chrono::floor<Duration>(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
  }
  WallTime wall() const override { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
};

/// Past all that the run before can have used, so that every box time belongs to one run.
Instant first_instant(const SavedClock& saved) {
  return std::max(saved.box_time, saved.periods.empty() ? Instant() : saved.periods.back().began) + 1ms;
}

}  // namespace

const Clock& system_clock() {
  static const SystemClock clock;
  return clock;
}

BoxClock::BoxClock(const Clock& clock, SavedClock saved, ClockSettings settings)
    : RunningClock(clock, first_instant(saved)), calendar_(clock) {
  const auto [now, calendar] = read_both();
  timeline_ =
      std::make_shared<const Timeline>(std::move(saved.periods), settings.settle, now, calendar, saved.last_event_time);
}

BoxClock::Reading BoxClock::read() const {
  const Lock lock(mutex_);
  const auto [now, calendar] = read_both();
  if (timeline_->is_outdated(now, calendar)) {
    auto changed = std::make_shared<Timeline>(*timeline_);
    changed->observe(now, calendar);
    timeline_ = std::move(changed);
  }
  return {now, timeline_->is_believed() ? calendar : timeline_->wall_at(now), calendar, timeline_};
}

Duration BoxClock::until(WallTime time, Instant named_at) const {
  const Reading reading = read();
  return reading.timeline->arrival_of(time, named_at) - reading.now;
}

std::pair<Instant, WallTime> BoxClock::read_both() const {
  // A thread that is held up between the two clocks would see a step.
  for (;;) {
    const Instant before = now();
    const WallTime calendar = calendar_.wall();
    if (now() - before <= 2ms) return {before, calendar};
  }
}

WallTime SavedClock::last_time() const {
  return periods.empty() ? last_event_time : WallTime(box_time.time_since_epoch() + periods.back().corrected);
}

void SavedClock::learn_of(WallTime time) {
  if (time <= last_time()) return;
  // Nothing settles in no time, whatever the setting.
  auto learnt = Timeline(periods, ClockSettings().settle, first_instant(*this), time, last_event_time).periods();
  // It may be an estimate, so the runs that never knew the time are still for the next right calendar to correct.
  if (!periods.empty() && !periods.back().is_believed()) learnt.back().calendar = periods.back().calendar;
  periods = std::move(learnt);
}

}  // namespace outboxd
