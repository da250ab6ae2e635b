#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/destination.hpp"

namespace outboxd {

class Store;

/// What a destination would make of one retained event.
struct Preview {
  /// Empty if none was asked for, and the destination takes none of the newest.
  std::optional<Event> event;
  /// The destination's filter takes it.
  bool is_taken = false;
  /// With secrets masked.
  std::vector<FilledTemplate> parts;
  /// Why the event could not be sent, and would become a dead letter.
  std::optional<std::string> error;
};

/// Sends nothing and stores nothing. Without `event_id` it looks through a bounded stretch of the newest events for one
/// that the destination takes. Throws `not_found` for an id that is not retained. Callable from any thread.
Preview preview(Store& store, const Destination& destination, const std::optional<std::string>& event_id);

}  // namespace outboxd
