#include "monitoring/status.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "delivery/view.hpp"
#include "model/limits.hpp"
#include "model/lost_note.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

/// A gap in seq wider than this is a jump, not a count.
constexpr std::int64_t seq_jump_min = std::int64_t{1} << 31;
constexpr std::int64_t unfanned_when_saturated = 1000;
/// A first try that hangs has failed in no way yet, so only its age shows it.
constexpr Duration prompt_within = 5s;

/// A few bad events say nothing of a destination that has taken others.
bool rejects_everything(const LaneState& lane) {
  return lane.dead > 0 && lane.rejections >= (lane.tally.delivered > 0 ? 5 : 2);
}

void explain(LaneStatus& status, const LaneState& lane, Instant now) {
  status.state = "ok";
  if (!lane.paused.empty()) {
    status.state = "paused";
    status.reason = lane.paused;
    status.broken = lane.paused.starts_with(gone_reason);
  } else if (lane.held_since && lane.health != Health::State::failing) {
    status.broken = true;
    status.state = "failing";
    status.reason = "Deliveries that have used up their attempts are held until the destination accepts something";
  } else if (lane.health != Health::State::ok) {
    status.broken = lane.health == Health::State::failing;
    status.state = status.broken ? "failing" : "throttled";
    const char* failure = lane.workers ? "Workers have failed several events in a row, and acknowledged none since"
                                       : "Requests are failing, so one goes at a time until one succeeds";
    status.reason = status.broken ? failure : "The destination asked us to slow down";
    status.saturated = lane.tally.pending > 0;
  } else if (rejects_everything(lane)) {
    status.broken = true;
    status.state = "failing";
    status.reason =
        fmt::format("The destination has rejected the last {} deliveries, and accepted none since", lane.rejections);
  } else if (lane.tally.pending > lane.in_flight && lane.opens_at > now) {
    status.reason = "Deliveries are waiting for the rate limit, or for a free database connection";
    status.saturated = true;
  } else if (lane.full) {
    status.reason = lane.workers ? "Workers hold all the events allowed" : "All the requests allowed are in flight";
    status.saturated = true;
  } else if (lane.workers && lane.workers->are_absent && lane.tally.pending > 0) {
    status.reason = "No worker is asking for its events";
  } else if (lane.destination().ordering == Ordering::strict && lane.retrying) {
    status.reason = "Under strict ordering, one delivery that is retrying holds back all the others";
  }
}

/// `now` is no earlier than the lane's state.
LaneStatus status_of(const LaneState& lane, const BoxClock& clock, Instant now) {
  LaneStatus status{.target = lane.target,
                    .metrics = lane.metrics,
                    .failing_since = lane.failing_since,
                    .error_summary = lane.error_summary,
                    .tally = lane.tally,
                    .in_flight = lane.in_flight,
                    .dead = lane.dead,
                    .reconciling = !lane.reconcile_need.empty(),
                    .lost = lane.notes->get(lost_note),
                    .workers = lane.workers};
  if (!lane.last_error.empty()) status.last_error = lane.last_error;
  explain(status, lane, now);
  if (status.error_summary.empty()) status.error_summary = status.reason.value_or("");
  if (!lane.deferral.empty() && lane.paused.empty()) status.reason = lane.deferral;
  status.retrying = lane.retrying && status.state == "ok";
  if (const auto& retiring = lane.destination().retiring; retiring && retiring->until > now) {
    status.overlap_until = clock.wall_at(retiring->until);
  }
  if (lane.held_since && !status.failing_since) status.failing_since = clock.wall_at(*lane.held_since);
  if (!lane.oldest_at) return status;
  status.oldest_pending = std::max(0ms, now - *lane.oldest_at);
  // A worker's job may rightly take long.
  status.behind = status.state == "ok" && !status.retrying && (!lane.workers || lane.workers->are_absent) &&
                  status.oldest_pending - lane.target->shape.batch_wait >= prompt_within;
  const Instant next_try = lane.opens_at > now ? lane.opens_at : lane.next_due;
  if (lane.paused.empty() && next_try != never) status.next_try_at = clock.wall_at(std::max(now, next_try));
  return status;
}

/// Status is how damage is told, so damage must not fail it.
template <typename Read>
void unless_damaged(Store& store, const Read& read) try {
  read(*store.readers().for_api());
} catch (const Problem&) {
  if (store.damage_signs().describe().empty()) throw;
}

std::optional<std::string> why_saturated(const Status& status, Store& store) {
  if (status.unfanned > unfanned_when_saturated) return "Events are being written faster than they are fanned out";
  if (store.readers().is_exhausted()) return "Every database connection is busy";
  if (status.waiters >= limits::waiters_max) return "As many requests as are allowed are waiting for an index";
  const auto lane = std::ranges::find(status.lanes, true, &LaneStatus::saturated);
  if (lane == status.lanes.end()) return std::nullopt;
  return fmt::format("{}: {}", lane->name(), lane->reason.value());
}

}  // namespace

Status read_status(Store& store, const DeliveryView& deliveries) {
  // Work moves from a backfill to the outbox to the lanes, and a reconcile adds to the outbox before it ends. Read in
  // this order, none is missed on its way.
  std::vector<Backfill> backfills;
  unless_damaged(store, [&](Database& database) { backfills = load_backfills(database); });
  const DispatchState dispatch = deliveries.state();
  const Seq cursor = dispatch.cursor;
  const Instant now = store.clock().now();
  Status status{
      .waiters = dispatch.waiters, .free_bytes = store.disk().free_bytes(), .queue_bytes = dispatch.queue_bytes};
  status.deliveries_stopped = dispatch.trouble.has_value();
  if (dispatch.trouble) status.reason = fmt::format("Deliveries are stopped: {}", dispatch.trouble->what());
  for (const LaneState& lane : dispatch.lanes) {
    status.lanes.push_back(status_of(lane, store.clock(), now));
    const auto backfill = std::ranges::find(backfills, lane.id(), &Backfill::destination);
    if (backfill != backfills.end()) status.lanes.back().backfill = *backfill;
  }
  unless_damaged(store, [&](Database& database) {
    status.last_seq = Seq{read_counter(database, "last_seq")};
    status.pruned_through = Seq{read_counter(database, "pruned_through")};
    if (const std::int64_t at = read_counter(database, "backup_downloaded_at"); at > 0) {
      status.backup_downloaded_at = WallTime(Duration(at));
    }
    if (const auto oldest = time_of_entry_after(database, cursor)) {
      status.oldest_unfanned = std::max(0ms, store.clock().now() - *oldest);
      status.unfanned = std::max<std::int64_t>(1, number(status.last_seq) - number(cursor));
      if (status.unfanned > seq_jump_min) status.unfanned = count_entries_after(database, cursor);
    }
  });

  if (!status.reason && store.writer().is_stalled()) {
    status.reason = "Writes are waiting: a commit or a repair has taken seconds, and the disk may be failing";
  }
  if (!status.reason) status.reason = why_saturated(status, store);
  if (status.reason) status.state = "saturated";
  if (const auto refusal = store.disk().refusal()) {
    status.state = "writes_refused";
    status.writes_refused = true;
    status.reason = refusal->what();
  }
  return status;
}

}  // namespace outboxd
