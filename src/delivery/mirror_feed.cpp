#include "delivery/mirror_feed.hpp"

#include <algorithm>

#include "delivery/dispatcher.hpp"
#include "delivery/steering.hpp"

namespace outboxd {

bool MirrorFeed::suits(const LaneState& lane) {
  const Destination& destination = lane.destination();
  return destination.traits().is_mirror && destination.traits().is_local && !destination.rate_limit &&
         lane.is_flowing();
}

bool MirrorFeed::send(const Read& read) {
  await_all_but(1);
  // It must not be what fills the disk.
  has_failed_ = has_failed_ || store_.disk().is_tight();
  if (has_failed_) return false;
  const DestinationId id = mirror_->destination.id;
  const auto suspension = LaneSteering(dispatcher_).suspend(id);
  const Seq last_notice = store_.writer().last_notice();
  std::vector<Delivery> batch;
  read(batch);
  if (batch.empty()) return true;

  // An erasure takes the dispatcher's lock before it clears the mirror, so it is either seen here or comes after.
  has_failed_ = dispatcher_.locked([&](Dispatcher::Guarded& guarded) {
    const Lane* lane = guarded.lanes.find(id);
    if (lane == nullptr || lane->target() != mirror_ || !lane->pace().is_flowing() || guarded.keeper.trouble() ||
        store_.writer().last_notice() != last_notice) {
      return true;
    }
    documents_ += std::ssize(batch);
    ++batches_out_;
    mirror_->sink->send(std::move(batch), inbox_->done_for(id, 0));
    return false;
  });
  return !has_failed_;
}

bool MirrorFeed::finish() {
  await_all_but(0);
  if (has_failed_) return false;
  const std::int64_t documents = std::exchange(documents_, 0);
  dispatcher_.with_queue([&](Lanes& lanes, Queue& /*queue*/) {
    Lane* lane = lanes.find(mirror_->destination.id);
    if (lane != nullptr) lane->backlog().count_delivered(documents);
  });
  return true;
}

void MirrorFeed::await_all_but(int batches) {
  while (batches_out_ > batches) {
    inbox_->bell().sleep_at_most(1s);
    for (const Inbox::Arrival& arrival : inbox_->take()) {
      --batches_out_;
      const auto stored = std::ranges::count(arrival.outcomes, Verdict::delivered, &Outcome::verdict);
      has_failed_ = has_failed_ || stored == 0 || stored < std::ssize(arrival.outcomes);
    }
  }
}

}  // namespace outboxd
