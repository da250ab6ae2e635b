// The receivers of a destination that is pulled. Its words:
//   worker   a program that asks for events
//   ask      one request of a worker for events, which waits in line until there are some
//   lease    a flight of one delivery, which ends when its worker says how it went or its time is up
#pragma once

#include <deque>
#include <memory>

#include "base/worker.hpp"
#include "delivery/lane/flights.hpp"
#include "delivery/lane/leases.hpp"

namespace outboxd {

struct LeasedEvent {
  LeaseReceipt receipt;
  /// Counts from one.
  int attempt = 0;
  std::shared_ptr<const Event> event;
};

/// Used under the dispatcher's lock, but for its bell.
struct Ask {
  std::size_t events_max = 1;
  Duration lease{};
  std::uint64_t secret = 0;

  std::vector<LeasedEvent> given;
  std::size_t given_bytes = 0;
  /// Rung when it has been given something, and has left the line.
  Bell answered;
};

/// Who asks, and who holds what. Used under the dispatcher's lock.
class Workers {
 public:
  explicit Workers(std::shared_ptr<Notes> notes) : leases_(std::move(notes)) {}

  Leases& leases() { return leases_; }

  void join_line(std::shared_ptr<Ask> ask) { line_.push_back(std::move(ask)); }
  void leave_line(const std::shared_ptr<Ask>& ask) { std::erase(line_, ask); }
  std::size_t waiting() const { return line_.size(); }
  void note_seen(WallTime at) { last_seen_at_ = at; }
  std::optional<WallTime> last_seen_at() const { return last_seen_at_; }

  /// Leases a flight of one delivery to the first in line.
  void lend(Flight flight, Flights& flights);
  /// Nothing more can go now, so the first in line leaves with what it has, if it has anything.
  void end_turn();
  /// Gives a flight to each lease that is adrift, and forgets those whose deliveries are owed no more. `blank` has what
  /// all those flights share.
  void moor_leases(const Flight& blank, Backlog& backlog, Flights& flights);

 private:
  Leases leases_;
  std::deque<std::shared_ptr<Ask>> line_;
  std::optional<WallTime> last_seen_at_;
};

}  // namespace outboxd
