#include "delivery/roster.hpp"

#include "delivery/dispatcher.hpp"

namespace outboxd {

LaneRoster::LaneRoster(Dispatcher& dispatcher) : dispatcher_(dispatcher), pin_(dispatcher.pin_queue()) {}

LaneRoster::~LaneRoster() { dispatcher_.lift_fence(); }

void LaneRoster::add(std::shared_ptr<const Intake> intake, Seq from) const {
  dispatcher_.locked([&](Dispatcher::Guarded& guarded) {
    Lane& lane = guarded.lanes.add(std::move(intake), std::make_shared<Notes>());
    if (guarded.keeper.is_open()) lane.attach(guarded.keeper.queue(), {lane.id(), from});
  });
}

void LaneRoster::reconfigure(std::shared_ptr<const Intake> intake, bool reconcile) const {
  dispatcher_.locked([&](Dispatcher::Guarded& guarded) {
    Lane& lane = guarded.lanes.named(intake->destination().name);
    // A write under the old filter could land after the reconcile has listed the mirror, and then stay for good.
    if (reconcile) lane.abandon();
    guarded.lanes.reconfigure(lane, std::move(intake));
    if (reconcile) lane.ask_for_reconcile();
  });
}

void LaneRoster::remove(DestinationId id) const {
  dispatcher_.locked([&](Dispatcher::Guarded& guarded) {
    const Lane* lane = guarded.lanes.find(id);
    if (lane == nullptr) return;
    const auto target = lane->target();
    guarded.lanes.remove(*lane);
    target->sink->forget();
    if (guarded.keeper.is_open()) guarded.keeper.queue().drop_backlog(id);
  });
}

}  // namespace outboxd
