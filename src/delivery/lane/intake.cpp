#include "delivery/lane/intake.hpp"

#include <algorithm>

#include "domain/every_index.hpp"
#include "queue/backlog.hpp"
#include "store/alerts.hpp"

namespace outboxd {

bool Intake::takes(const Entry& entry) const {
  if (entry.target && (entry.target != every_index || !destination_.traits().is_index))
    return entry.target == destination_.id;
  const auto later = std::ranges::upper_bound(filters_, entry.seq, {}, &DatedFilter::from);
  // An alert about a destination would only deepen that destination's trouble.
  return later != filters_.begin() && std::prev(later)->filter.takes(entry.event) &&
         !is_alert_about(entry.event, destination_.name);
}

Owed Intake::delivery_of(const Entry& entry) const {
  std::string group = destination_.group_of(entry.event);
  return {entry.seq, group.empty() ? Backlog::own_group(entry.seq) : std::move(group), entry.at,
          std::ssize(entry.event.body)};
}

}  // namespace outboxd
