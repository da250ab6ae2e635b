#pragma once

#include <bitset>
#include <string_view>

#include "base/zone.hpp"

namespace outboxd {

/// The times that a line such as `0 22 * * *` names in one zone. A time that the clocks skip comes at the skip. One
/// that they show twice comes the first time, unless the line names every hour.
class Cron {
 public:
  /// Throws `invalid_field`, with words that follow the field's name, also for a line that names no time at all.
  Cron(std::string_view line, Zone zone);

  /// The first that is later.
  WallTime after(WallTime time) const;
  /// The last from `first`, which is taken to be one, up to and including `time`.
  WallTime last_between(WallTime first, WallTime time) const;

 private:
  using Values = std::bitset<60>;

  bool has_day(std::chrono::local_days day) const;
  bool has_time_of_day(std::chrono::minutes time) const;

  Zone zone_;
  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;
  /// Both kinds of day are named, so either is enough.
  bool takes_either_day_ = false;
};

}  // namespace outboxd
