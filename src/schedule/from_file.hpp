// The configuration file's `[scheduled.KEY]` tables.
#pragma once

#include <vector>

#include "schedule/scheduled.hpp"
#include "store/store.hpp"

namespace outboxd {

/// Throws a `Problem` that names the field at fault.
ScheduledEvent read_file_event(const std::string& key, JsonView table);

/// Schedules these, and withdraws those that have left the file, in one commit. One that is unchanged stays as it is.
void apply_file_events(Store& store, const std::vector<ScheduledEvent>& wanted);

}  // namespace outboxd
