#include "schedule/scheduler.hpp"

#include <algorithm>

#include "schedule/scheduled.hpp"

namespace outboxd {
namespace {

/// The calendar may be set meanwhile.
constexpr Duration sleep_max = 1s;

}  // namespace

Duration Scheduler::run_once() {
  // A connection that fails is given up, with whatever damaged page it may have cached.
  auto database = database_ ? std::move(database_) : store_.readers().open_another();
  const auto first = first_scheduled_time(*database);
  const WallTime now = store_.clock().wall();
  if (!first || *first > now) {
    database_ = std::move(database);
    return first ? std::min(*first - now, sleep_max) : sleep_max;
  }
  // The event only moves, so it goes out below the free-space floor too.
  const Seq before = store_.writer().last_seq();
  store_.writer().write(emit_due_events, {.weight = 100});
  if (store_.writer().last_seq() == before) return sleep_max;
  database_ = std::move(database);
  return 0ms;
}

}  // namespace outboxd
