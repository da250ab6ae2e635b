#pragma once

#include <functional>
#include <span>

#include "base/clock.hpp"
#include "delivery/lane/intake.hpp"
#include "delivery/lane/loader.hpp"
#include "delivery/queue/backlog.hpp"

namespace outboxd {

/// A destination's `delay` at one moment: when each delivery's ends, and whether it is still to be sent then.
/// Today's length counts for all that were made under any delay.
class Delay {
 public:
  Delay(const Intake& intake, const BoxClock& clock)
      : intake_(intake), length_(intake.destination().filter.delay()), time_(clock.read()) {}

  /// Ends a bounded number of the delays that are over. Returns when to call again.
  Instant end_those_over(Backlog& backlog) const;

  /// For a delivery that has one, by the corrected calendar.
  WallTime end_of(const Owed& owed) const;
  /// For one that is not delayed any more: since when it could have been sent.
  Instant due_since(const Owed& owed) const;
  /// That of the oldest such delivery.
  std::optional<Instant> oldest_due_since(const Backlog& backlog) const;

  /// Looks at the event's record as it is now.
  Drop recheck(Loader& loader, const Owed& owed) const;

 private:
  Instant start_of(const Owed& owed) const;
  Instant box_time_of_end(const Owed& owed) const { return time_.timeline->end_of(start_of(owed), length_); }

  const Intake& intake_;
  Duration length_;
  BoxClock::Reading time_;
};

/// A delayed delivery goes only if its record passes the check all the while. This calls `give_up` for each that is
/// still owed and that a later one of `changes` has made fail it.
void find_lapsed(Backlog& backlog, const Intake& intake, Database& database, std::span<const Entry> changes,
                 const std::function<void(const Owed&, Drop)>& give_up);

}  // namespace outboxd
