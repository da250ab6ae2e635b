#include "schedule/scheduler.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "schedule/scheduled.hpp"

namespace outboxd {
namespace {

/// Time off may come to count meanwhile.
constexpr Duration sleep_max = 1s;

}  // namespace

Duration Scheduler::run_once() {
  // A connection that fails is given up, with whatever damaged page it may have cached.
  auto database = database_ ? std::move(database_) : store_.readers().open_another();
  const BoxClock::Reading time = store_.clock().read();
  const auto first = time_to_first_scheduled(*database, time, ScheduledKind::plain);
  const Duration left = first.value_or(sleep_max);
  if (left > 0ms) {
    database_ = std::move(database);
    if (!first && !time_to_first_scheduled(*database_, time, ScheduledKind::report)) timeline_ = time.timeline;
    return follow_corrections(time) || review(time) ? 0ms : std::min(left, sleep_max);
  }
  // The event only moves, so it goes out below the free-space floor too.
  bool has_moved = false;
  store_.writer().write([&](Transaction& transaction) { has_moved = emit_due_events(transaction); }, {.weight = 100});
  // The further behind, the less likely that this is only the calendar's last millisecond.
  if (!has_moved) return std::min(1ms - left, sleep_max);
  database_ = std::move(database);
  return 0ms;
}

bool Scheduler::follow_corrections(const BoxClock::Reading& time) {
  if (const auto before = std::exchange(timeline_, time.timeline); before != timeline_) {
    for (const Period& period : timeline_->periods()) {
      if (std::chrono::abs(timeline_->wall_at(period.began) - before->wall_at(period.began)) < Timeline::noise)
        continue;
      corrected_from_ = std::min(corrected_from_, period.began);
      next_below_id_ = std::numeric_limits<std::int64_t>::max();
    }
  }
  if (corrected_from_ == never) return false;
  std::optional<std::int64_t> next;
  store_.writer().write(
      [&](Transaction& transaction) { next = correct_scheduled(transaction, corrected_from_, next_below_id_); },
      {.weight = 100});
  next_below_id_ = next.value_or(0);
  if (!next) corrected_from_ = never;
  return next.has_value();
}

bool Scheduler::review(const BoxClock::Reading& time) {
  if (reviewed_by_ != time.timeline) {
    review_after_id_ = has_repeats(*database_) ? std::optional(0) : std::nullopt;
    reviewed_by_ = time.timeline;
  }
  if (!review_after_id_) return false;
  std::optional<std::int64_t> next;
  store_.writer().write([&](Transaction& transaction) { next = review_repeats(transaction, *review_after_id_); },
                        {.weight = 100});
  review_after_id_ = next;
  return true;
}

}  // namespace outboxd
