#pragma once

#include "delivery/lanes.hpp"

namespace outboxd {

/// Turns a bounded number of the entries past the queue's cursor into deliveries. Returns true if more are left.
bool fan_out(LaneServices& services, Queue& queue, const Lanes& lanes);

/// Fills an empty queue, whose lanes are attached, with all that the saved progress says is owed.
void rebuild_queue(LaneServices& services, Queue& queue, const Lanes& lanes, const Checkpoint& saved);

}  // namespace outboxd
