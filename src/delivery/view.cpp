#include "delivery/view.hpp"

#include "delivery/dispatcher.hpp"

namespace outboxd {

using Guarded = Dispatcher::Guarded;

DispatchState DeliveryView::state() const {
  return dispatcher_.locked([&](Guarded& guarded) {
    const QueueKeeper& keeper = guarded.keeper;
    DispatchState state{.cursor = keeper.cursor(), .trouble = keeper.trouble(), .waiters = guarded.watches.size()};
    if (keeper.is_open()) state.queue_bytes = keeper.queue().bytes_on_disk();
    for (const auto& lane : guarded.lanes) state.lanes.push_back(lane->state(dispatcher_.clock().now()));
    return state;
  });
}

std::optional<LaneState> DeliveryView::find_lane(std::string_view name) const {
  return dispatcher_.locked([&](Guarded& guarded) {
    const Lane* lane = guarded.lanes.find(name);
    return lane != nullptr ? std::optional(lane->state(dispatcher_.clock().now())) : std::nullopt;
  });
}

LaneState DeliveryView::lane(std::string_view name) const {
  return dispatcher_.locked(
      [&](Guarded& guarded) { return guarded.lanes.named(name).state(dispatcher_.clock().now()); });
}

std::vector<LaneState> DeliveryView::mirror_lanes() const {
  return dispatcher_.locked([&](Guarded& guarded) {
    std::vector<LaneState> mirrors;
    for (const auto& lane : guarded.lanes) {
      if (lane->target()->sink->mirror() != nullptr) mirrors.push_back(lane->state(dispatcher_.clock().now()));
    }
    return mirrors;
  });
}

std::optional<Seq> DeliveryView::cursor_unless_troubled() const {
  return dispatcher_.locked([](Guarded& guarded) {
    return guarded.keeper.trouble() ? std::nullopt : std::optional(guarded.keeper.cursor());
  });
}

std::vector<Sighting> DeliveryView::sight_event(const Entry& entry, const Repeats& repeats) const {
  return dispatcher_.with_queue([&](Lanes& lanes, Queue& queue) {
    return outboxd::sight_event(lanes, queue, dispatcher_.clock(), entry, repeats);
  });
}

std::vector<Attempt> DeliveryView::attempts_at(Seq entry, DestinationId id) const {
  return dispatcher_.with_queue([&](Lanes& /*lanes*/, Queue& queue) { return queue.attempts().list(entry, id); });
}

std::vector<OwedDelivery> DeliveryView::list_owed(const OwedQuery& query) const {
  return dispatcher_.with_queue(
      [&](Lanes& lanes, Queue& /*queue*/) { return outboxd::list_owed(lanes, dispatcher_.clock(), query); });
}

std::vector<Seq> DeliveryView::settled_among(std::vector<Seq> entries) const {
  return dispatcher_.with_queue(
      [&](Lanes& lanes, Queue& queue) { return outboxd::settled_among(lanes, queue.cursor(), std::move(entries)); });
}

bool DeliveryView::await_deliveries(std::vector<Awaited> awaited, Duration patience) const {
  std::future<bool> met = dispatcher_.locked([&](Guarded& guarded) {
    if (dispatcher_.is_stopping() || !guarded.keeper.is_open()) return std::future<bool>();
    for (const Awaited& each : awaited) {
      if (Lane* lane = guarded.lanes.find(each.destination)) lane->stop_filling();
    }
    // Box time is rounded down to the millisecond, and a wait must not end early.
    return guarded.watches.add(std::move(awaited), dispatcher_.clock().now() + patience + 1ms);
  });
  dispatcher_.bell().ring();
  return met.valid() && met.get();
}

}  // namespace outboxd
