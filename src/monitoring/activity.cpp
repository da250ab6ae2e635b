#include "monitoring/activity.hpp"

namespace outboxd {

void Activity::observe(Instant now, std::int64_t writes_made, const Status& status) {
  const Lock lock(mutex_);
  const Instant start = now - now.time_since_epoch() % step;
  if (samples_.empty() || samples_.back().at != start) samples_.push_back({start});
  while (samples_.front().at <= start - step * static_cast<int>(steps_max)) samples_.pop_front();

  Sample& sample = samples_.back();
  sample.writes += writes_made - std::exchange(writes_made_, writes_made);
  sample.pending = status.unfanned;
  std::map<DestinationId, Totals> totals;
  for (const LaneStatus& lane : status.lanes) {
    const auto count = [&](Verdict verdict) {
      return lane.metrics->verdicts.at(static_cast<std::size_t>(verdict)).load();
    };
    const DestinationId id = lane.target->destination.id;
    totals[id] = {count(Verdict::delivered), count(Verdict::unreachable) + count(Verdict::unavailable) +
                                                 count(Verdict::rejected) + count(Verdict::gone) +
                                                 count(Verdict::failed)};
    sample.deliveries += totals[id].deliveries - totals_[id].deliveries;
    sample.failures += totals[id].failures - totals_[id].failures;
    sample.pending += lane.tally.pending;
  }
  totals_ = std::move(totals);
}

std::vector<Activity::Sample> Activity::samples() const {
  const Lock lock(mutex_);
  return {samples_.begin(), samples_.end()};
}

}  // namespace outboxd
