#pragma once

#include "delivery/lane/flights.hpp"
#include "delivery/lane/state.hpp"
#include "delivery/policy/recovery.hpp"
#include "delivery/queue/queue.hpp"

namespace outboxd {

/// Carries out what `decide` makes of one request's outcomes: each try is logged, and each delivery ends, dies or
/// waits.
class OutcomeRecorder {
 public:
  /// What it works on. All of it outlives the recorder.
  struct Ground {
    /// As it is now, which may be newer than the flight's.
    const Destination& destination;
    const Health& health;
    const Recovery& recovery;
    Queue& queue;
    Backlog& backlog;
    LaneMetrics& metrics;
    const BoxClock& clock;
    Random& random;
  };

  struct Result {
    /// What the request says of the destination.
    Health::Report report;
    std::int64_t dead_letters = 0;
    /// The delivery that the report is of left before it was due.
    bool early = false;
    /// Some delivery has just used up its attempts, and is held.
    bool began_hold = false;
    /// Empty if no try failed.
    std::string last_error;
  };

  OutcomeRecorder(const Ground& ground, const Flight& flight, Instant now)
      : ground_(ground), flight_(flight), now_(now) {}

  /// One outcome for each item of the batch. Afterwards none of the batch's groups is taken.
  Result settle(const std::vector<Outcome>& outcomes);

 private:
  TryFacts facts_of(const Head& head) const;
  NextStep settle_item(const Batch::Item& item, const Outcome& outcome);
  void bury(const Batch::Item& item, const Outcome& outcome);

  Ground ground_;
  const Flight& flight_;
  Instant now_;
  Result result_{};
};

}  // namespace outboxd
