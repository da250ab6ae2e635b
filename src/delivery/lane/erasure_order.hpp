#pragma once

#include <optional>

#include "delivery/lane/flights.hpp"
#include "delivery/lane/intake.hpp"

namespace outboxd {

/// What an erasure asks of one lane at one moment: that nothing of its record leaves any more, and that its notice
/// keeps its place among its subject's events, whatever the destination's `ordering` and `delay`.
class ErasureOrder {
 public:
  struct Obstacle {
    Seq entry;
    /// When to look again.
    Instant until;
  };

  /// `last_notice` is the writer's.
  ErasureOrder(const Intake& intake, const Backlog& backlog, const Flights& flights, Seq last_notice, Instant now)
      : intake_(intake), backlog_(backlog), flights_(flights), last_notice_(last_notice), now_(now) {}

  /// True from the commit of the erasure on, however far the rest of it has come.
  bool forbids(const Event& event, Loader& loader) const;
  /// The entry of another group that has to end first, if there is one. Where workers pull, that is any
  /// of its subject that one of them holds.
  std::optional<Obstacle> obstacle_to(const Owed& owed, const Event& event) const;

 private:
  const Intake& intake_;
  const Backlog& backlog_;
  const Flights& flights_;
  Seq last_notice_;
  Instant now_;
};

}  // namespace outboxd
