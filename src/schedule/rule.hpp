#pragma once

#include <optional>
#include <string>

#include "json/fields.hpp"
#include "schedule/cron.hpp"

namespace outboxd {

/// What makes a scheduled event repeat, or report. Each part is as it was given.
struct ScheduleRule {
  std::optional<std::string> repeat;
  std::optional<std::string> tz;
  /// A JSON object.
  std::optional<std::string> report;

  /// For an event with that data. Throws a `Problem` that names the field at fault.
  static ScheduleRule read(Fields& fields, JsonView data);

  bool empty() const { return !repeat && !report; }
  /// The box's without a `tz`, and also if the system no longer has that.
  Zone zone() const;
  /// Only with `repeat`.
  Cron times() const { return {repeat.value(), zone()}; }
  /// Only with `report`.
  std::string collection() const { return JsonView::trusted(report.value())["collection"].string(); }

  bool operator==(const ScheduleRule&) const = default;
};

/// A key stands in a path, as an id does. Throws a `Problem` for the field `key` unless it can.
std::string checked_key(const Fields& fields, std::string key);

}  // namespace outboxd
