#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace outboxd {

/// What a clock on the wall shows, in no zone. `std::chrono::local_days(date)` is the midnight that begins a date.
using CivilTime = std::chrono::local_time<Duration>;

/// A week begins on Monday.
enum class TimeUnit { minute, hour, day, week, month, year };

inline constexpr std::string_view time_unit_names = "minute, hour, day, week, month or year";
std::optional<TimeUnit> time_unit_named(std::string_view name);

/// From `start` up to, but not including, `end`.
struct TimeSpan {
  WallTime start;
  WallTime end;

  bool holds(WallTime time) const { return start <= time && time < end; }
};

/// A time zone, by the system's zone files as they were when it was first named. Cheap to copy, and callable from any
/// thread.
class Zone {
 public:
  /// UTC, which needs no files.
  Zone();

  /// By a name such as `Europe/Berlin`. Empty if there is none, and `why_no_zone` then says why.
  static std::optional<Zone> named(std::string_view name);
  /// The one that `TZ` names, or else `/etc/localtime`, or else UTC. Empty if that cannot be read.
  static std::optional<Zone> of_system();

  const std::string& name() const;

  CivilTime civil(WallTime time) const;
  /// The first moment at which the clocks show that time or a later one. So a time that is shown twice is its first
  /// showing, and one that is skipped is the moment of the skip.
  WallTime first_at(CivilTime civil) const;
  /// The spans of one unit leave no gap and never overlap. An hour that is shown twice is two spans, and a day is as
  /// long as it lasts.
  TimeSpan span_around(WallTime time, TimeUnit unit) const;

  /// RFC 3339 with the zone's offset, or `Z` where that is zero. It has milliseconds only if there are any.
  std::string format(WallTime time) const;

 private:
  struct Rules;

  explicit Zone(std::shared_ptr<const Rules> rules) : rules_(std::move(rules)) {}
  static std::optional<Zone> load(std::string name, const std::string& path);

  std::shared_ptr<const Rules> rules_;
};

/// For a name that `Zone::named` refused. It follows the name of the field, as in "tz is ...".
std::string why_no_zone(std::string_view name);

/// The setting `time_zone`, for whatever names no zone of its own. UTC until it is set.
const Zone& box_zone();
/// Only before other threads start.
void set_box_zone(Zone zone);

}  // namespace outboxd
