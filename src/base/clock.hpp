#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/mutex.hpp"
#include "base/timeline.hpp"

namespace outboxd {

/// Callable from any thread.
class Clock {
 public:
  virtual ~Clock() = default;

  /// Time since some fixed point. It never goes back.
  virtual Duration steady() const = 0;
  virtual WallTime wall() const = 0;
};

const Clock& system_clock();

/// Box time alone. A copy may outlive the store.
class RunningClock {
 public:
  RunningClock(const Clock& clock, Instant now) : clock_(clock), origin_(now - clock.steady()) {}

  Instant now() const { return origin_ + clock_.steady(); }

 private:
  const Clock& clock_;
  Instant origin_;
};

struct ClockSettings {
  /// How long the box must run before it counts time off, or believes a calendar that was set back.
  Duration settle = 10min;
};

/// What a data folder keeps of its clock.
struct SavedClock {
  Instant box_time;
  std::vector<Period> periods;
  WallTime last_event_time;

  /// What the box took the time to be at its last commit.
  WallTime last_time() const;
  /// Goes on as if it had made a short run at `time`, where that is later, so that no earlier calendar is believed.
  void learn_of(WallTime time);
};

/// The one clock that every feature asks. Waits that only make sense while the box runs, such as a retry's, go by
/// `now`. All others go by the `Timeline`, which every call but `now` first brings up to date. Callable from any
/// thread.
class BoxClock : public RunningClock {
 public:
  /// One moment, with what was known at it.
  struct Reading {
    Instant now;
    /// What to stamp things with: the calendar if it is believed, and otherwise the box's estimate.
    WallTime wall;
    WallTime calendar;
    /// Another object after each change.
    std::shared_ptr<const Timeline> timeline;

    /// Running time since then, and the time off that counts.
    Duration age(Instant since) const { return std::max(0ms, now - timeline->end_of(since, 0ms)); }
    /// All before this box time is older than that.
    Instant cutoff(Duration age) const { return timeline->cutoff(age, now); }
    Instant instant_of(WallTime stamp) const { return timeline->instant_of(stamp, now); }
  };

  /// Begins a run.
  explicit BoxClock(const Clock& clock, SavedClock saved = {}, ClockSettings settings = {});

  Reading read() const EXCLUDES(mutex_);

  WallTime wall() const { return read().wall; }
  bool is_believed() const { return read().timeline->is_believed(); }
  Instant run_began() const { return read().timeline->run_began(); }
  Duration age(Instant since) const { return read().age(since); }
  WallTime wall_at(Instant instant) const { return read().timeline->wall_at(instant); }
  Instant instant_of(WallTime stamp) const { return read().instant_of(stamp); }
  /// What is left, by the settled calendar, until a time that was named at `named_at`. Not positive once it has come.
  Duration until(WallTime time, Instant named_at) const;

 private:
  std::pair<Instant, WallTime> read_both() const;

  const Clock& calendar_;
  mutable Mutex mutex_;
  mutable std::shared_ptr<const Timeline> timeline_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
