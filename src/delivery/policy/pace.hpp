#pragma once

#include <memory>

#include "delivery/policy/health.hpp"
#include "model/destination.hpp"
#include "model/rate_window.hpp"

namespace outboxd {

/// When a lane may send: its pause, its destination's health and its rate limit. It keeps all three in the notes, so
/// that they survive a restart.
class Pace {
 public:
  explicit Pace(std::shared_ptr<Notes> notes) : notes_(std::move(notes)) { reread_notes(); }

  void configure(const Destination& destination, const SinkShape& shape);
  /// Takes up what the notes now say.
  void reread_notes();

  const Health& health() const { return health_; }
  Health::Pick pick(Instant now) const { return health_.pick(now, rules_); }
  /// Why it is paused; empty if it is not.
  const std::string& paused() const { return paused_; }
  bool is_flowing() const { return paused_.empty() && health_.state() == Health::State::ok; }
  /// Nothing goes out earlier, by the destination's wish or our own limit.
  Instant opens_at(Instant now) const;
  /// The most deliveries that the rate limit lets one request carry now.
  std::size_t deliveries_max(Instant now) const;
  int recoveries() const { return recoveries_; }

  /// An empty reason resumes.
  void set_paused(std::string reason);
  /// Lets the next probe or scout go at once.
  void end_wait() { health_.end_wait(); }
  void restart_failing_since(WallTime wall) { health_.restart_failing_since(wall); }
  /// It was about an address or a login that is no longer used.
  void forget_last_error();
  /// The box itself cannot send before then.
  void wait_until(Instant time) { own_wait_until_ = time; }

  /// A request has left.
  void use_rate(std::size_t deliveries, Instant now);
  /// A request has ended.
  void observe(const Health::Report& report, Instant now, WallTime wall);

 private:
  std::shared_ptr<Notes> notes_;
  std::string name_;
  Health::Rules rules_{};
  std::optional<Rate> rate_limit_;
  bool rate_counts_deliveries_ = false;

  Health health_;
  RateWindow window_;
  std::string paused_;
  Instant own_wait_until_;
  int recoveries_ = 0;
};

}  // namespace outboxd
