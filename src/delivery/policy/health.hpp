#pragma once

#include <optional>
#include <string>

#include "json/view.hpp"
#include "model/outcome.hpp"

namespace outboxd {

/// How a destination is doing, and so what its lane may send next. Time is an argument, and nothing here does I/O.
class Health {
 public:
  enum class State { ok, throttled, failing };

  /// Which delivery goes next.
  enum class Pick {
    /// As many as are due.
    any,
    /// One that is due, never-tried ones first.
    never_tried_first,
    newest,
    /// Due or not. One that was never tried counts as tried longest ago.
    tried_longest_ago,
    /// The snoozed delivery that tests a throttle.
    scout,
  };

  struct Rules {
    Duration cooldown;
    Duration retry_cap;
  };

  /// How one request ended.
  struct Report {
    Verdict verdict;
    /// What `episode()` was when it left.
    int episode = 0;
    bool first_attempt = false;
    /// When its delivery is due again.
    Instant due;
    std::string group;
    Complaint error;
    /// How many of its deliveries were refused for good.
    int rejections = 0;
  };

  static Health from_json(JsonView json);
  JsonText to_json() const;

  State state() const { return state_; }
  /// Changes with every change of state, which tells a request that was already in flight from a later one.
  int episode() const { return episode_; }
  std::optional<WallTime> failing_since() const { return failing_since_; }
  const Complaint& last_error() const { return last_error_; }
  /// Since the last delivery that was accepted.
  std::int64_t rejections() const { return rejections_; }
  const std::string& scout() const { return scout_; }

  /// Nothing goes out earlier.
  Instant not_before() const { return not_before_; }
  Pick pick(Instant now, const Rules& rules) const;

  void observe(const Report& report, Instant now, WallTime wall, const Rules& rules);
  /// Lets the next probe or scout go at once.
  void end_wait() { not_before_ = {}; }
  /// Counts the failure from now, for a destination that has not been tried in a while.
  void restart_failing_since(WallTime wall) { failing_since_ = wall; }
  void forget_last_error() { last_error_ = {}; }
  void reset();

 private:
  void observe_throttled(const Report& report, Instant now, WallTime wall, const Rules& rules);
  void observe_fault(const Report& report, Instant now, WallTime wall, const Rules& rules);
  void enter(State state, WallTime wall);

  State state_ = State::ok;
  int episode_ = 0;
  std::optional<WallTime> failing_since_;
  Complaint last_error_;
  Instant not_before_;
  int faults_in_a_row_ = 0;
  std::int64_t rejections_ = 0;
  bool probing_ = false;
  int probes_ = 0;
  std::string scout_;
  Instant cooldown_start_;
};

}  // namespace outboxd
