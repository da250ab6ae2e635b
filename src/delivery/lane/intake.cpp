#include "delivery/lane/intake.hpp"

#include <algorithm>

#include "delivery/queue/backlog.hpp"
#include "model/erased.hpp"
#include "model/every_mirror.hpp"
#include "store/tables/alerts.hpp"

namespace outboxd {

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
  if (filter == nullptr) return owed;
  // A redrive or replay does not wait a second time.
  const WallTime made = entry.event.timestamp();
  if (entry.event.is_erasure() || (entry.event.seq != entry.seq && made + filter->delay() <= entry.timestamp)) {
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

const Filter* Intake::filter_of(Seq entry) const {
  const auto later = std::ranges::upper_bound(filters_, entry, {}, &DatedFilter::from);
  return later == filters_.begin() ? nullptr : &std::prev(later)->filter;
}

}  // namespace outboxd
