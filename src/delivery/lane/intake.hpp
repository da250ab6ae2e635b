#pragma once

#include <vector>

#include "delivery/queue/format.hpp"
#include "store/tables/destinations.hpp"

namespace outboxd {

/// Which entries one destination is owed, and in what groups. It never changes, so any thread may read it.
class Intake {
 public:
  /// `filters` is oldest first.
  Intake(Destination destination, std::vector<DatedFilter> filters);

  const Destination& destination() const { return destination_; }

  /// Whether the entry is for this destination, by the filter of its time.
  bool takes(const Entry& entry) const;
  /// The first seq that today's filter holds for.
  Seq filter_since() const { return filters_.back().from; }
  Owed delivery_of(const Entry& entry) const;
  /// The filter of the entry's time, if that has a delay. Otherwise null.
  const Filter* delaying_filter(Seq entry) const;
  /// The first seq of that entry's filter.
  Seq filter_start(Seq entry) const;
  /// Whether the entry changes a record that a delayed delivery could be about.
  bool may_end_a_delay(const Entry& entry) const;
  /// Whether any of its filters has a delay.
  bool has_delay() const { return has_delay_; }
  /// Where an erasure's notice may not be in its subject's own group: the one that it is in.
  std::optional<std::string> separate_notice_group(const Event& event) const;

 private:
  /// Null before the first.
  const Filter* filter_of(Seq entry) const;

  Destination destination_;
  std::vector<DatedFilter> filters_;
  bool has_delay_;
};

}  // namespace outboxd
