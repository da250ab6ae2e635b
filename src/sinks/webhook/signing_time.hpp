#pragma once

#include "base/clock.hpp"
#include "model/outcome.hpp"

namespace outboxd {

/// The time that a request was signed with. Receivers refuse a signature whose time is off, in any way that they like.
struct SigningTime {
  WallTime time;
  bool is_believed = true;

  static SigningTime now(const BoxClock& clock);

  /// Takes the blame off the event where the refusal may be of this time. `date` is the receiver's own, if it told.
  void excuse(Outcome& outcome, std::optional<WallTime> date) const;
};

}  // namespace outboxd
