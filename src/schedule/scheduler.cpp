#include "schedule/scheduler.hpp"

#include <algorithm>

#include "schedule/scheduled.hpp"

namespace outboxd {
namespace {

/// Time off may come to count meanwhile.
constexpr Duration sleep_max = 1s;

}  // namespace

Duration Scheduler::run_once() {
  // A connection that fails is given up, with whatever damaged page it may have cached.
  auto database = database_ ? std::move(database_) : store_.readers().open_another();
  const Duration left = time_to_first_scheduled(*database, store_.clock().read()).value_or(sleep_max);
  if (left > 0ms) {
    database_ = std::move(database);
    return std::min(left, sleep_max);
  }
  // The event only moves, so it goes out below the free-space floor too.
  bool has_moved = false;
  store_.writer().write([&](Transaction& transaction) { has_moved = emit_due_events(transaction); }, {.weight = 100});
  // The further behind, the less likely that this is only the calendar's last millisecond.
  if (!has_moved) return std::min(1ms - left, sleep_max);
  database_ = std::move(database);
  return 0ms;
}

}  // namespace outboxd
