// What the box knows of true time, and the only rules for it. Its words:
//   run       from a start of the program to its end
//   offset    a calendar time less the box time that goes with it. It stays the same until the calendar is set
//   step      a change of the calendar's offset within a run. It corrects the offset of that whole run
//   time off  how far a run's offset lies past that of the run before
//   believed  said of a calendar that the box goes by. Otherwise it goes by its *estimate*: the last offset that it
//   knew settled   said of time off, or of a calendar, that has stood for `settle` of running time leap      time off
//   of over a year, which never counts
#pragma once

#include <optional>
#include <vector>

#include "base/time.hpp"

namespace outboxd {

/// A stretch of box time in which the calendar kept one offset, and was either believed or not.
struct Period {
  Instant began;
  bool starts_run = false;
  /// Offsets: the calendar's, the one that the box stamped things with, and the best that is known now.
  Duration calendar{};
  Duration stamped{};
  Duration corrected{};
  /// Of the time off before it: what does not count yet, and what never will.
  Duration unsettled{};
  Instant unsettled_since;
  Duration leap{};
  /// The most that corrections so far can have brought any deadline forward.
  Duration advanced{};

  bool is_believed() const { return stamped == calendar; }
  bool operator==(const Period&) const = default;
};

/// A value without a clock of its own: `now` is always an argument, and never goes back.
class Timeline {
 public:
  /// No true calendar is earlier.
  static constexpr WallTime first_release{std::chrono::sys_days(std::chrono::year(2026) / 12 / 25)};
  /// A calendar that moves by no more than this is believed, and counts, at once.
  static constexpr Duration grace = 5min;
  /// Less than this is no step.
  static constexpr Duration noise = 1s;
  static constexpr Duration year = 366 * 24h;

  /// Begins a run after the stored `periods`. Where there are none, `last_known` is the last time that the box knew.
  Timeline(std::vector<Period> periods, Duration settle, Instant now, WallTime calendar, WallTime last_known);

  /// Whether `observe` would change anything.
  bool is_outdated(Instant now, WallTime calendar) const;
  void observe(Instant now, WallTime calendar);

  const std::vector<Period>& periods() const { return periods_; }
  Duration settle() const { return settle_; }
  bool is_believed() const { return periods_.back().is_believed(); }
  /// When all that waits to settle will have. Empty if nothing does, as under a calendar that can never be believed.
  std::optional<Instant> settles_at() const;
  Instant run_began() const;

  /// The corrected calendar time of a box time, to show to people.
  WallTime wall_at(Instant instant) const;
  /// The latest box time at which the box may have stamped that. It lies before its first run for an older stamp.
  Instant instant_of(WallTime stamp, Instant now) const;

  /// The box time at which `length` has passed since `since`, as far as is known: running time, and time off that
  /// counts.
  Instant end_of(Instant since, Duration length) const;
  /// The box time at which the settled calendar reaches a time that was named at `named_at`.
  Instant arrival_of(WallTime time, Instant named_at) const;
  /// Whether the settled calendar was past that time in some earlier period since then, wherever it is now.
  bool had_come(WallTime time, Instant named_at) const;
  /// All before this box time is more than `age` old.
  Instant cutoff(Duration age, Instant now) const;

  /// A box time as *alarm time*, which moves on with every correction that may bring a deadline forward. So a deadline
  /// that is stored as an alarm time never has to be looked at before that time, whatever is corrected meanwhile.
  Duration alarm_time(Instant instant) const { return instant.time_since_epoch() + periods_.back().advanced; }

 private:
  void begin_period(Instant now, Duration calendar, bool starts_run);
  bool is_credible() const;
  bool is_first_calendar() const;
  std::optional<Instant> doubted_since() const;
  std::optional<Instant> next_change() const;
  void believe(Instant seen_at);
  std::size_t first_to_correct(Duration move) const;
  bool is_back_from_leap() const;
  void move_on(std::size_t first, Duration move, Instant seen_at);
  void move_back(std::size_t first, Duration move, Instant seen_at);
  void shift(std::size_t first, Duration move);
  void settle_time_off(Instant now);
  void recount();
  void merge_old_periods();

  std::size_t period_at(Instant instant) const;
  std::size_t start_of_run(std::size_t period) const;
  Duration gap_before(std::size_t period) const;
  Duration off_since(std::size_t period) const;

  std::vector<Period> periods_;
  Duration settle_;
  /// For each period, its corrected offset less all that does not count up to it.
  std::vector<Duration> counted_;
  /// The sum of the leaps.
  Duration leapt_{};
  std::optional<Instant> next_change_;
};

}  // namespace outboxd
