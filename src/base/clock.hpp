#pragma once

#include "base/time.hpp"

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

/// The last saved box time plus steady time since, so that a wall clock that jumps stalls and expires nothing.
class BoxClock {
 public:
  BoxClock(const Clock& clock, Instant saved) : clock_(clock), origin_(saved - clock.steady()) {}

  Instant now() const { return origin_ + clock_.steady(); }
  WallTime wall() const { return clock_.wall(); }

  /// What the calendar says of a box time, for showing to people.
  WallTime wall_at(Instant instant) const { return wall() + (instant - now()); }

 private:
  const Clock& clock_;
  Instant origin_;
};

}  // namespace outboxd
