#include "delivery/lane/erasure_order.hpp"

#include <algorithm>

#include "model/erased.hpp"
#include "store/tables/erasures.hpp"

namespace outboxd {

namespace {

constexpr Duration look_again_min = 100ms;
constexpr Duration look_again_at_lease = 1s;
constexpr Duration look_again_max = 1min;

}  // namespace

bool ErasureOrder::forbids(const Event& event, Loader& loader) const {
  if (!event.subject || event.seq >= last_notice_) return false;
  return is_withheld(event, intake_.destination().traits()) || is_being_erased(loader.database(), event.seq);
}

std::optional<ErasureOrder::Obstacle> ErasureOrder::obstacle_to(const Owed& owed, const Event& event) const {
  if (event.is_erasure()) {
    // Of the earlier events, only those that are out already can still arrive.
    const auto out = flights_.first_about(mark_of(event.subject.value()));
    if (out && *out < owed.seq) return Obstacle{*out, now_ + look_again_min};
  }
  const Destination& destination = intake_.destination();
  // Under a delay a redrive has a group of its own, and yet no two workers may hold events of one subject.
  if (intake_.has_delay() && destination.traits().is_pulled && destination.ordering != Ordering::none &&
      event.subject) {
    if (const auto out = flights_.first_about(mark_of(*event.subject)))
      return Obstacle{*out, now_ + look_again_at_lease};
  }
  const auto group = intake_.separate_notice_group(event);
  const auto head = group && group != owed.group ? backlog_.head_of(*group) : std::nullopt;
  if (!head || head->seq > owed.seq) return std::nullopt;
  const Instant its_turn =
      backlog_.claim_of(*group) != nullptr ? now_ : std::clamp(backlog_.due_of(*head), now_, now_ + look_again_max);
  return Obstacle{head->seq, its_turn + look_again_min};
}

}  // namespace outboxd
