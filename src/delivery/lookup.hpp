// Questions about single deliveries. The dispatcher asks them under its lock.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delivery/lanes.hpp"

namespace outboxd {

/// `unconfirmed`: it is owed no more, as when its destination was deleted, and no attempt on record was accepted.
enum class DeliveryState { pending, in_flight, delivered, dead, discarded, unconfirmed, delayed, dropped };

/// What a pending or delayed delivery waits for.
enum class Wait { turn, resume, earlier_event, throttle, recovery, retry, rate_limit, batch, delay, worker };

std::string_view name_of(DeliveryState state);
std::string_view name_of(Wait wait);
std::string_view reason_for(Drop drop);

/// Where one event stands with one destination.
struct DeliveryTrace {
  std::string destination;
  DeliveryState state = DeliveryState::pending;
  /// The earliest that it may go. Empty unless it is pending or delayed, and the destination is not paused.
  std::optional<WallTime> next_attempt_at;
  /// Spent since it was last owed afresh.
  int attempt_count = 0;
  /// With those of its redrives and replays. They live in the queue, so a rebuild forgets them.
  std::vector<Attempt> attempts;
  Wait wait = Wait::turn;
  /// The entry that holds it back, while it waits for an earlier event.
  std::optional<Seq> behind;
  Drop drop = Drop::none;
};

/// A trace as far as the queue knows it.
struct Sighting {
  DeliveryTrace trace;
  std::shared_ptr<const Intake> intake;
  /// The latest delivery of the event, if it is owed no more. Only SQLite knows how it ended, unless `seen_delivered`.
  std::optional<Owed> ended;
  /// Of its last try. Empty if it had none of its own, or a rebuilt queue has lost them.
  std::optional<Verdict> last_verdict;
};

/// The later entries that carry an event again, each for one destination.
using Repeats = std::vector<std::pair<DestinationId, Seq>>;

std::vector<Sighting> sight_event(const Lanes& lanes, Queue& queue, const BoxClock& clock, const Entry& entry,
                                  const Repeats& repeats);

struct OwedQuery {
  std::optional<std::string> destination;
  std::optional<DeliveryState> state;
  /// Starts past this destination's entry.
  std::pair<std::string, Seq> after;
  std::size_t limit = 0;
};

struct OwedDelivery {
  Seq entry{};
  DeliveryTrace trace;
};

/// By destination, then oldest first; without attempts.
std::vector<OwedDelivery> list_owed(const Lanes& lanes, const BoxClock& clock, const OwedQuery& query);

/// Those of `entries`, which are in order, that are fanned out and that nobody is owed.
std::vector<Seq> settled_among(const Lanes& lanes, Seq cursor, std::vector<Seq> entries);

}  // namespace outboxd
