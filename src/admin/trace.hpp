#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delivery/dispatcher.hpp"

namespace outboxd {

enum class DeliveryState { pending, in_flight, delivered, dead, discarded };

std::string_view name_of(DeliveryState state);

/// Where one event stands with one destination.
struct DeliveryTrace {
  std::string destination;
  DeliveryState state = DeliveryState::pending;
  /// The earliest that it may go. Empty unless it is pending and the destination is not paused.
  std::optional<WallTime> next_attempt_at;
  /// Spent since it was last owed afresh.
  int attempt_count = 0;
  /// With those of its redrives and replays. History lives in the queue, so a rebuild forgets it.
  std::vector<Attempt> attempts;
};

/// The entry that first held the event.
std::optional<Entry> find_event(Database& database, std::string_view id);

std::vector<DeliveryTrace> trace_event(Dispatcher& dispatcher, const Entry& entry);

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
std::vector<OwedDelivery> list_owed(Dispatcher& dispatcher, const OwedQuery& query);

}  // namespace outboxd
