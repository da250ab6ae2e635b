// When a repeating event goes. These functions only work it out, from the event and a reading of the clock.
#pragma once

#include "schedule/scheduled.hpp"

namespace outboxd {

/// Of an event that is due.
Turn turn_of(const ScheduledEvent& event, const BoxClock::Reading& time);

/// The first time past `since` that it has not gone for.
WallTime first_time_after(const ScheduledEvent& event, WallTime since);

/// When it is due by the calendar and the zone as they are known now. A calendar that moves on never puts it off.
WallTime reviewed_time(const ScheduledEvent& event, const BoxClock::Reading& time);

}  // namespace outboxd
