#pragma once

#include <optional>
#include <vector>

#include "delivery/lookup.hpp"
#include "delivery/watches.hpp"

namespace outboxd {

class Dispatcher;

/// Deliveries at one moment.
struct DispatchState {
  Seq cursor{};
  std::optional<Problem> trouble;
  std::int64_t queue_bytes = 0;
  /// Threads in `await_deliveries`.
  std::size_t waiters = 0;
  /// By name.
  std::vector<LaneState> lanes;
};

/// Looks at the deliveries, and waits for them. Callable from any thread. A question that needs the queue throws the
/// trouble while that cannot be opened.
class DeliveryView {
 public:
  explicit DeliveryView(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  DispatchState state() const;
  std::optional<LaneState> find_lane(std::string_view name) const;
  /// Throws `not_found` if there is none.
  LaneState lane(std::string_view name) const;
  std::vector<LaneState> mirror_lanes() const;
  /// The cursor; nothing while there is trouble.
  std::optional<Seq> cursor_unless_troubled() const;
  std::vector<Sighting> sight_event(const Entry& entry, const Repeats& repeats) const;
  /// They outlast their lane.
  std::vector<Attempt> attempts_at(Seq entry, DestinationId id) const;
  std::vector<OwedDelivery> list_owed(const OwedQuery& query) const;
  std::vector<Seq> settled_among(std::vector<Seq> entries) const;
  /// Sleeps until all of it is so, and returns true. False after `patience`, and at once while the queue is closed.
  bool await_deliveries(std::vector<Awaited> awaited, Duration patience) const;

 private:
  Dispatcher& dispatcher_;
};

}  // namespace outboxd
