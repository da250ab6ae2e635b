#pragma once

#include <vector>

#include "delivery/queue/format.hpp"
#include "store/tables/destinations.hpp"

namespace outboxd {

/// Which entries one destination is owed, and in what groups. It never changes, so any thread may read it.
class Intake {
 public:
  /// `filters` is oldest first.
  Intake(Destination destination, std::vector<DatedFilter> filters)
      : destination_(std::move(destination)), filters_(std::move(filters)) {}

  const Destination& destination() const { return destination_; }

  /// Whether the entry is for this destination, by the filter of its time.
  bool takes(const Entry& entry) const;
  /// The first seq that today's filter holds for.
  Seq filter_since() const { return filters_.back().from; }
  Owed delivery_of(const Entry& entry) const;
  /// The filter of the entry's time, if that has a delay. Otherwise null.
  const Filter* delaying_filter(Seq entry) const;

 private:
  /// Null before the first.
  const Filter* filter_of(Seq entry) const;

  Destination destination_;
  std::vector<DatedFilter> filters_;
};

}  // namespace outboxd
