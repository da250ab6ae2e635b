#pragma once

#include <vector>

#include "delivery/lane/configured_sink.hpp"
#include "delivery/lane/delay.hpp"
#include "delivery/lane/loader.hpp"
#include "delivery/policy/health.hpp"
#include "delivery/queue/backlog.hpp"

namespace outboxd {

class ErasureOrder;

/// What one request carries.
struct Batch {
  struct Item {
    Claim* claim;
    Seq seq;
    SubjectMark subject;
    Instant at;
    std::string sink_state;
    /// Moved out when the batch is sent.
    Delivery delivery;
    /// Set while it was in flight: it is not tried again, and makes no dead letter.
    Drop given_up = Drop::none;
  };

  std::vector<Claim*> claims;
  /// By seq.
  std::vector<Item> items;
  std::size_t bytes = 0;
  /// Some item is an event or a document to store, not a removal.
  bool has_content = false;
  /// The size of a delivery that was put back because the budget had no room for it.
  std::size_t bytes_refused = 0;
  /// About how many more deliveries it could carry.
  std::size_t room = 0;
  /// Deliveries that were given up on the way.
  std::size_t dropped = 0;
};

/// Gives the batch's groups back, untried and in their order.
void put_back(Backlog& backlog, const Batch& batch);

/// What the next request may carry.
struct BatchRules {
  const Health& health;
  Health::Pick pick;
  Instant now;
  std::size_t bytes_max;
  /// Deliveries that have been held since then or earlier go first.
  std::optional<Instant> evidence;
  const Delay& delay;
  const ErasureOrder& erasures;
  std::size_t deliveries_max;
};

/// Takes and loads what should go next; the batch is empty if nothing can. If loading throws, nothing stays taken.
Batch assemble_batch(Backlog& backlog, const ConfiguredSink& target, Loader& loader, const BatchRules& rules);

}  // namespace outboxd
