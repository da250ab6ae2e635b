#pragma once

#include <atomic>

#include "collections/queries/queries.hpp"
#include "schedule/reports/cut.hpp"
#include "schedule/scheduled.hpp"

namespace outboxd {

/// The data of an event that has a `report`, for the records from the last cut under its key up to this one. It writes
/// nothing. Empty if `stopping` was set meanwhile.
std::optional<JsonText> report_through(Store& store, Queries& queries, const ScheduledEvent& event, const Cut& cut,
                                       const Timeline& timeline, const std::atomic<bool>& stopping);

}  // namespace outboxd
