#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/fakes.hpp"

namespace outboxd::test {

/// True time, and a calendar that errs from it in every way that a board's does. It says how early or late the box may
/// be for all that: not at all for an error that was put right in time, and otherwise by no more than the largest
/// error.
///
/// The clock's steady time is true time, and moves on while the box is off. The first run has a right calendar.
class Calendar {
 public:
  Calendar(FakeClock& clock, Random& dice, Duration settle);

  WallTime truth() const { return origin_ + clock_.steady(); }
  bool is_right() const { return error() == 0ms; }

  /// While the box runs: sets the calendar right, or else wrong. Each returns what it did, for a log.
  std::string step();
  std::string put_right();
  /// Between a stop and the next start: lets a moment or a night pass, and draws what the calendar says then.
  std::string switch_off();
  /// The same for a start that follows at once, with the calendar as it is.
  void restart();
  /// The box has lost what it knew of the calendar since some earlier time, as by a restore or by damage.
  void forget();

  /// The true time of something that the box has just committed.
  WallTime mark();

  /// Of a duration that began at a mark.
  bool may_have_passed(WallTime since, Duration length);
  bool must_have_passed(WallTime since, Duration length);
  /// Of a true time.
  bool may_have_come(WallTime time);
  bool must_have_come(WallTime time);

 private:
  /// What happened in between cannot be told from what happened at its end.
  struct Doubt {
    WallTime from;
    WallTime through;
  };

  Duration error() const { return clock_.wall() - truth(); }
  bool is_impossible() const { return clock_.wall() < Timeline::first_release; }
  bool has_settled() const { return is_right() && truth() - right_since_ >= settle_; }
  Duration draw(Duration least, Duration most);
  std::string set_wrong();
  void set(WallTime time) { clock_.jump_wall(time - clock_.wall()); }
  void look();
  void allow_for_errors();
  void end_run(Duration off);

  FakeClock& clock_;
  Random& dice_;
  Duration settle_;
  WallTime origin_;
  WallTime run_began_;
  /// Within this run.
  WallTime right_since_;
  /// Up to here, no later error of the calendar changes when the box thinks that things happened.
  WallTime sure_through_;
  /// The box has saved that this run lasted for `settle`.
  bool is_run_confirmed_ = false;
  /// How long the box has run since the calendar last went wrong, until it has been right for long enough.
  std::optional<Duration> wrong_for_;
  /// Those since then, and for how many of them the box is excused.
  std::vector<Duration> errors_;
  std::size_t allowed_ = 0;
  WallTime looked_at_;
  std::optional<WallTime> doubt_from_;
  std::vector<Doubt> doubts_;
  /// The largest errors that the box has had to take for true, and their sum.
  Duration ahead_{};
  Duration behind_{};
  Duration late_{};
};

}  // namespace outboxd::test
