#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/zone.hpp"
#include "json/view.hpp"

namespace outboxd {

/// An instant, to any precision.
struct ExactTime {
  WallTime time;
  /// The digits past the millisecond, with no zero at their end.
  std::string finer;

  bool operator<(const ExactTime& other) const { return time != other.time ? time < other.time : finer < other.finer; }
};

/// From `first` to `last`, both included. For a time they are the same, and for a date they span its day.
struct TimeRange {
  ExactTime first;
  ExactTime last;

  /// Negative if it lies wholly before `other`, positive if wholly after, and zero if they meet.
  int compare(const TimeRange& other) const;
};

/// A date or a time, as a record or a query writes it.
struct WrittenTime {
  enum class Form {
    /// `2026-03-14`
    date,
    /// `2026-03-14T09:26:53`, which a zone has to place.
    local,
    /// `2026-03-14T09:26:53+01:00`
    instant,
  };

  Form form = Form::instant;
  /// Without an offset, as if it were UTC.
  ExactTime moment;

  /// Empty for anything else. A space may stand for the `T`, and the seconds may be left out.
  static std::optional<WrittenTime> read(std::string_view text);
  static std::optional<WrittenTime> read(JsonView value);

  /// The same for every spelling, and in the order of `moment`. For an instant, it starts as `format_time` has it.
  std::string sorting_text() const;
  WallTime start_in(const Zone& zone) const;
  TimeRange range_in(const Zone& zone) const;
};

bool is_rfc3339(std::string_view text);

}  // namespace outboxd
