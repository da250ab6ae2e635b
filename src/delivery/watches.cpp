#include "delivery/watches.hpp"

#include <algorithm>

#include "model/limits.hpp"

namespace outboxd {
namespace {

enum class Standing { met, unmet, hopeless };

Standing standing_of(const Awaited& awaited, const Lanes& lanes, Seq cursor) {
  const Lane* lane = lanes.find(awaited.destination);
  if (lane == nullptr || (!awaited.group && !lane->pace().is_flowing())) return Standing::hopeless;
  // A lane that is suspended may be amid a discard, which shows only once it is saved.
  if (awaited.through > cursor || lane->is_suspended()) return Standing::unmet;
  Backlog& backlog = lane->backlog();
  const auto first = awaited.group ? backlog.first_of(*awaited.group) : backlog.owed().oldest();
  return first && first->seq <= awaited.through ? Standing::unmet : Standing::met;
}

}  // namespace

std::future<bool> Watches::add(std::vector<Awaited> awaited, Instant deadline) {
  Watch watch{std::move(awaited), deadline};
  auto result = watch.met.get_future();
  if (watches_.size() < limits::waiters_max) {
    watches_.push_back(std::move(watch));
  } else {
    watch.met.set_value(false);
  }
  return result;
}

Instant Watches::review(const Lanes& lanes, Seq cursor, Instant now) {
  Instant next = never;
  for (auto watch = watches_.begin(); watch != watches_.end();) {
    Standing standing = Standing::met;
    while (!watch->unmet.empty() && (standing = standing_of(watch->unmet.back(), lanes, cursor)) == Standing::met) {
      watch->unmet.pop_back();
    }
    if (standing == Standing::unmet && now < watch->deadline) {
      next = std::min(next, (watch++)->deadline);
      continue;
    }
    watch->met.set_value(standing == Standing::met);
    watch = watches_.erase(watch);
  }
  return next;
}

void Watches::give_up() {
  for (Watch& watch : watches_) watch.met.set_value(false);
  watches_.clear();
}

}  // namespace outboxd
