#include "delivery/steering.hpp"

#include "delivery/dispatcher.hpp"

namespace outboxd {

namespace {

/// For an action that works while the queue is closed.
template <typename Action>
void act_on(Dispatcher& dispatcher, DestinationId id, const Action& action) {
  dispatcher.locked([&](Dispatcher::Guarded& guarded) {
    if (Lane* lane = guarded.lanes.find(id)) action(*lane);
  });
  dispatcher.bell().ring();
}

}  // namespace

void LaneSteering::set_paused(DestinationId id, std::string reason) const {
  dispatcher_.with_queue([&](Lanes& lanes, Queue& /*queue*/) {
    if (Lane* lane = lanes.find(id)) lane->set_paused(std::move(reason));
  });
}

std::shared_ptr<void> LaneSteering::suspend(DestinationId id) const {
  act_on(dispatcher_, id, [](Lane& lane) { lane.suspend(); });
  return {nullptr, [&dispatcher = dispatcher_, id](void* /*nothing*/) {
            act_on(dispatcher, id, [](Lane& lane) { lane.unsuspend(); });
          }};
}

void LaneSteering::end_waits(DestinationId id) const {
  dispatcher_.with_queue([&](Lanes& lanes, Queue& /*queue*/) {
    if (Lane* lane = lanes.find(id)) lane->end_waits();
  });
}

std::int64_t LaneSteering::discard_entries(DestinationId id, const std::vector<Seq>& entries, bool dry_run) const {
  return dispatcher_.with_queue([&](Lanes& lanes, Queue& queue) {
    Lane* lane = lanes.find(id);
    return lane != nullptr ? outboxd::discard_entries(*lane, queue, entries, dry_run) : 0;
  });
}

bool LaneSteering::step_discard(DestinationId id, SpanDiscard& discard) const {
  return dispatcher_.with_queue([&](Lanes& lanes, Queue& queue) {
    Lane* lane = lanes.find(id);
    return lane != nullptr && discard.step(*lane, queue);
  });
}

Sink::Cancel LaneSteering::begin_test(Sink& sink, std::shared_ptr<const Event> event, Sink::Done done) const {
  return dispatcher_.locked(
      [&](Dispatcher::Guarded& /*guarded*/) { return sink.test(std::move(event), std::move(done)); });
}

void LaneSteering::end_test(DestinationId id, const Sink::Cancel& cancel, bool succeeded) const {
  if (cancel) dispatcher_.locked([&](Dispatcher::Guarded& /*guarded*/) { cancel(); });
  if (succeeded) act_on(dispatcher_, id, [](Lane& lane) { lane.note_success(); });
}

void LaneSteering::ask_for_reconcile(DestinationId id) const {
  act_on(dispatcher_, id, [](Lane& lane) { lane.ask_for_reconcile(); });
}

void LaneSteering::finish_reconcile(const ConfiguredSink& compared, const std::string& need) const {
  act_on(dispatcher_, compared.destination.id, [&](Lane& lane) {
    if (lane.target().get() == &compared) lane.finish_reconcile(need);
  });
}

}  // namespace outboxd
