#include "indexing/reconciler.hpp"

#include <thread>

#include "base/log.hpp"
#include "domain/index.hpp"
#include "domain/misgivings.hpp"

namespace outboxd {
namespace {

constexpr Duration audit_interval = 10s;
constexpr Duration retry_interval = 5s;

}  // namespace

Reconciler::Reconciler(Dispatcher& dispatcher) : dispatcher_(dispatcher) {
  for (const auto& outlet : dispatcher.index_outlets()) {
    if (outlet->destination.traits().is_local) audit(*outlet);
  }
}

Differences Reconciler::reconcile(const std::string& name, bool repair) {
  const auto outlet = dispatcher_.outlet_of(name);
  if (outlet->sink->index() == nullptr) {
    throw Problem(code::destination_conflict, fmt::format("The destination {} is not an index", name),
                  "Use replay or backfill.");
  }
  // Changes that are about to arrive are no differences, so a lane that is flowing gets a moment to deliver them.
  const Seq horizon = dispatcher_.store().writer().last_seq();
  bool arriving = true;
  for (int look = 0; look < 200 && arriving; ++look) {
    if (look > 0) std::this_thread::sleep_for(10ms);
    arriving = false;
    with_lane(*outlet, [&](Lane& lane) {
      if (lane.backlog() == nullptr || !lane.paused().empty() || lane.health().state() != Health::State::ok) return;
      const auto oldest = lane.backlog()->oldest();
      arriving = dispatcher_.cursor() < horizon || (oldest && oldest->seq <= horizon);
    });
  }
  return compare(*outlet, horizon, repair);
}

void Reconciler::run_once() {
  const Instant now = dispatcher_.store().clock().now();
  for (const auto& outlet : dispatcher_.index_outlets()) {
    bool reachable = false;
    bool audit_due = false;
    with_lane(*outlet, [&](Lane& lane) {
      // With nothing owed no probe goes out, so only an audit can tell that the index is back.
      reachable = lane.paused().empty() && (lane.health().state() == Health::State::ok || lane.tally().pending == 0);
      const bool unheeded = lane.notes()->get(misgivings_note) && !lane.needs_reconcile();
      audit_due = lane.audit_due <= now || unheeded;
    });
    if (!reachable) continue;
    if (audit_due) audit(*outlet);
    if (failed_until_[outlet->destination.id] <= now) mend_if_needed(*outlet);
  }
}

void Reconciler::audit(const Outlet& outlet) {
  with_lane(outlet, [&](Lane& lane) { lane.audit_due = dispatcher_.store().clock().now() + audit_interval; });
  try {
    if (!outlet.sink->index()->is_suspect()) return;
    with_lane(outlet, [](Lane& lane) { lane.ask_for_reconcile(); });
  } catch (const Problem& problem) {
    log::debug("{}: the index cannot be checked: {}", outlet.destination.name, outlet.fit_to_keep(problem.what()));
  }
}

void Reconciler::mend_if_needed(const Outlet& outlet) {
  std::shared_ptr<Notes> notes;
  with_lane(outlet, [&](Lane& lane) {
    if (lane.outlet().get() == &outlet) notes = lane.notes();
  });
  const std::string need = notes ? notes->get(lane_note::reconcile).value_or("") : "";
  if (need.empty()) return;
  try {
    outlet.sink->index()->clear_suspicion();
    const Differences found = compare(outlet, dispatcher_.store().writer().last_seq(), true);
    log::info("{}: reconciled; {} missing, {} stale and {} extra documents are being mended", outlet.destination.name,
              found.missing, found.stale, found.extra);
    with_lane(outlet, [&](Lane& lane) {
      if (lane.outlet().get() == &outlet && notes->get(lane_note::reconcile) == need) {
        notes->set(lane_note::reconcile, "");
      }
    });
  } catch (const Problem& problem) {
    if (!stopping_) log::warn("{}: the reconcile will be tried again: {}", outlet.destination.name, problem.what());
    failed_until_[outlet.destination.id] = dispatcher_.store().clock().now() + retry_interval;
  }
}

Differences Reconciler::compare(const Outlet& outlet, Seq horizon, bool repair) try {
  const std::lock_guard one_at_a_time(mutex_);
  return compare_index(dispatcher_.store(), outlet, {horizon, repair, stopping_});
} catch (const Problem& problem) {
  throw Problem(problem.code, outlet.fit_to_keep(problem.what()), problem.hint);
}

void Reconciler::with_lane(const Outlet& outlet, const std::function<void(Lane&)>& visit) {
  dispatcher_.inspect([&](const Lanes& lanes, Queue* /*queue*/) {
    if (Lane* lane = lanes.find(outlet.destination.id)) visit(*lane);
  });
}

}  // namespace outboxd
