#include "delivery/lane/intake.hpp"

#include <algorithm>

#include "delivery/queue/backlog.hpp"
#include "model/erased.hpp"
#include "model/every_mirror.hpp"
#include "store/tables/alerts.hpp"

namespace outboxd {

Intake::Intake(Destination destination, std::vector<DatedFilter> filters)
    : destination_(std::move(destination)),
      filters_(std::move(filters)),
      has_delay_(std::ranges::any_of(filters_, [](const DatedFilter& each) { return each.filter.delay() > 0s; })) {}

bool Intake::takes(const Entry& entry) const {
  if (is_withheld(entry.event, destination_.traits())) return false;
  if (entry.target && (entry.target != every_mirror || !destination_.traits().is_mirror))
    return entry.target == destination_.id;
  const Filter* filter = filter_of(entry.seq);
  // An alert about a destination would only deepen that destination's trouble.
  return filter != nullptr && filter->takes(entry.event) && !is_alert_about(entry.event, destination_.name);
}

Owed Intake::delivery_of(const Entry& entry) const {
  std::string group = destination_.group_of(entry.event);
  Owed owed{entry.seq, group.empty() ? Backlog::own_group(entry.seq) : std::move(group), entry.at,
            std::ssize(entry.event.body)};
  const Filter* filter = delaying_filter(entry.seq);
  if (entry.event.about_record && filter != nullptr) owed.subject = entry.event.subject.value();
  if ((filter != nullptr || destination_.ordering == Ordering::none) && entry.event.is_erasure()) {
    owed.group = separate_notice_group(entry.event).value();
    return owed;
  }
  if (filter == nullptr) return owed;
  // A redrive or replay does not wait a second time.
  const WallTime made = entry.event.timestamp();
  if (entry.event.seq != entry.seq && made + filter->delay() <= entry.timestamp) {
    owed.group = Backlog::express_group(owed.group);
  } else {
    owed.delayed_from = made;
  }
  return owed;
}

const Filter* Intake::delaying_filter(Seq entry) const {
  const Filter* filter = filter_of(entry);
  return filter != nullptr && filter->delay() > 0s ? filter : nullptr;
}

Seq Intake::filter_start(Seq entry) const {
  const auto later = std::ranges::upper_bound(filters_, entry, {}, &DatedFilter::from);
  return later == filters_.begin() ? Seq{} : std::prev(later)->from;
}

bool Intake::may_end_a_delay(const Entry& entry) const {
  const Event& event = entry.event;
  // An erasure gives its record's deliveries up itself, under its own name.
  if (!has_delay_ || !event.about_record || event.seq != entry.seq || event.is_record("snapshot") || is_erased(event))
    return false;
  const std::string collection = event.record_key().collection;
  return std::ranges::any_of(filters_, [&](const DatedFilter& each) {
    return each.filter.delay() > 0s && each.filter.takes_collection(collection);
  });
}

std::optional<std::string> Intake::separate_notice_group(const Event& event) const {
  if (destination_.ordering == Ordering::strict) {
    return has_delay_ ? std::optional(Backlog::express_group(destination_.group_of(event))) : std::nullopt;
  }
  if (!event.subject || (!has_delay_ && destination_.ordering != Ordering::none)) return std::nullopt;
  return Backlog::express_group(*event.subject);
}

const Filter* Intake::filter_of(Seq entry) const {
  const auto later = std::ranges::upper_bound(filters_, entry, {}, &DatedFilter::from);
  return later == filters_.begin() ? nullptr : &std::prev(later)->filter;
}

}  // namespace outboxd
