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
    bool has_dead_letters;
  };

  struct Result {
    /// What the request says of the destination.
    Health::Report report;
    std::int64_t dead_letters = 0;
    /// The delivery that the report is of left before it was due.
    bool early = false;
    /// Some delivery has just used up its attempts, and is held.
    bool began_hold = false;
    /// Of the last try that failed, if one did.
    Complaint last_error;
    /// Why the sink held some delivery back, if it did.
    std::string deferral;
  };

  OutcomeRecorder(const Ground& ground, const Flight& flight, Instant now)
      : ground_(ground), flight_(flight), now_(now) {}

  /// One outcome for each item of the batch. Afterwards none of the batch's groups is taken.
  Result settle(const std::vector<Outcome>& outcomes);

 private:
  TryFacts facts_of(const Head& head) const;
  /// Stores an outcome's words, once for all in a row that have the same. Empty if it has none.
  std::optional<ReplyId> keep_reply(const std::vector<Outcome>& outcomes, std::size_t at);
  NextStep settle_item(const Batch::Item& item, const Outcome& outcome, const std::optional<ReplyId>& reply);
  void bury(const Batch::Item& item, const Outcome& outcome);

  Ground ground_;
  const Flight& flight_;
  Instant now_;
  Result result_{};
  /// The reply that was stored last serves the outcomes before this place.
  std::pair<std::size_t, ReplyId> kept_{};
};

}  // namespace outboxd
