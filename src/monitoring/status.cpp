#include "monitoring/status.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "domain/limits.hpp"
#include "store/outbox.hpp"
#include "store/schema.hpp"

namespace outboxd {
namespace {

/// A gap in seq wider than this is a jump, not a count.
constexpr std::int64_t seq_jump_min = std::int64_t{1} << 31;
constexpr std::int64_t unfanned_when_saturated = 1000;

void explain(LaneStatus& status, const Lane& lane, Instant now) {
  const Health& health = lane.health();
  const bool waits = lane.tally().pending > lane.deliveries_in_flight();
  status.state = "ok";
  if (!lane.paused().empty()) {
    status.state = "paused";
    status.reason = lane.paused();
    status.broken = lane.paused().starts_with(gone_reason);
  } else if (health.state() != Health::State::ok) {
    status.broken = health.state() == Health::State::failing;
    status.state = status.broken ? "failing" : "throttled";
    status.reason = status.broken ? "Requests are failing, so one goes at a time until one succeeds"
                                  : "The destination asked us to slow down";
    status.saturated = lane.tally().pending > 0;
  } else if (waits && lane.opens_at(now) > now) {
    status.reason = "Deliveries are waiting for the rate limit, or for a free database connection";
    status.saturated = true;
  } else if (lane.is_full()) {
    status.reason = "All the requests allowed are in flight";
    status.saturated = true;
  } else if (lane.destination().ordering == Ordering::strict && lane.backlog() != nullptr &&
             lane.backlog()->next_due() != never) {
    status.reason = "Under strict ordering, one delivery that is retrying holds back all the others";
  }
}

LaneStatus status_of(const Lane& lane, const BoxClock& clock) {
  const Instant now = clock.now();
  LaneStatus status{.outlet = lane.outlet(),
                    .metrics = lane.metrics(),
                    .failing_since = lane.health().failing_since(),
                    .tally = lane.tally(),
                    .in_flight = lane.deliveries_in_flight(),
                    .dead = lane.dead_saved + lane.dead_unsaved,
                    .reconciling = lane.needs_reconcile()};
  if (!lane.last_error().empty()) status.last_error = lane.last_error();
  explain(status, lane, now);
  if (Backlog* backlog = lane.backlog()) {
    if (const auto oldest = backlog->oldest()) status.oldest_pending = std::max(0ms, now - oldest->at);
    const Instant next_try = lane.opens_at(now) > now ? lane.opens_at(now) : backlog->next_due();
    if (status.tally.pending > 0 && lane.paused().empty() && next_try != never) {
      status.next_try_at = clock.wall_at(std::max(now, next_try));
    }
  }
  return status;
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

Status read_status(Dispatcher& dispatcher) {
  Store& store = dispatcher.store();
  // Work moves from a backfill to the outbox to the lanes, and a reconcile adds to the outbox before it ends. Read in
  // this order, none is missed on its way.
  const auto backfills = load_backfills(*store.readers().for_api());
  Status status{.waiters = dispatcher.waiters().active(), .free_bytes = store.disk().free_bytes()};
  Seq cursor{};
  dispatcher.inspect([&](const Lanes& lanes, Queue* queue) {
    cursor = dispatcher.cursor();
    if (queue != nullptr) status.queue_bytes = queue->bytes_on_disk();
    if (const auto& trouble = dispatcher.trouble()) {
      status.reason = fmt::format("Deliveries are stopped: {}", trouble->what());
    }
    for (const auto& lane : lanes) {
      status.lanes.push_back(status_of(*lane, store.clock()));
      const auto backfill = std::ranges::find(backfills, lane->id(), &Backfill::destination);
      if (backfill != backfills.end()) status.lanes.back().backfill = *backfill;
    }
  });
  {
    const auto database = store.readers().for_api();
    status.last_seq = Seq{read_counter(*database, "last_seq")};
    if (const auto oldest = time_of_entry_after(*database, cursor)) {
      status.oldest_unfanned = std::max(0ms, store.clock().now() - *oldest);
      status.unfanned = std::max<std::int64_t>(1, number(status.last_seq) - number(cursor));
      if (status.unfanned > seq_jump_min) status.unfanned = count_entries_after(*database, cursor);
    }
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
