// The receivers of a destination that is pulled. Its words:
//   worker   a program that asks for events
//   ask      one request of a worker for events, which waits in *line* until there are some
//   lease    a flight of one delivery, which ends when its worker says how it went or its time is up
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/worker.hpp"
#include "delivery/lane/flights.hpp"
#include "delivery/lane/leases.hpp"
#include "delivery/lane/state.hpp"

namespace outboxd {

struct LeasedEvent {
  std::string receipt;
  /// Counts from one.
  int attempt = 0;
  std::shared_ptr<const Event> event;
};

/// Used under the dispatcher's lock, but for its bell.
struct Ask {
  std::size_t events_max = 1;
  Duration lease{};
  std::int64_t secret = 0;

  std::vector<LeasedEvent> given;
  std::size_t given_bytes = 0;
  /// Rung when it has left the line: it has been given something, or the destination is gone.
  Bell answered;
};

/// Who asks, and who holds what. Each lease has its flight while the queue is open. Used under the dispatcher's lock.
class Workers {
 public:
  Workers(std::shared_ptr<Notes> notes, Flights& flights) : leases_(std::move(notes)), flights_(flights) {}
  Workers(const Workers&) = delete;
  ~Workers();

  Leases& leases() { return leases_; }

  void join_line(std::shared_ptr<Ask> ask) { line_.push_back(std::move(ask)); }
  void leave_line(const std::shared_ptr<Ask>& ask) { std::erase(line_, ask); }
  bool is_in_line(const std::shared_ptr<Ask>& ask) const { return std::ranges::count(line_, ask) > 0; }
  std::size_t waiting() const { return line_.size(); }
  void note_seen(Instant now) { last_seen_ = now; }
  WorkerState state(const BoxClock& clock) const;

  /// Leases a flight of one delivery to the first in line.
  void lend(Flight flight);
  /// Nothing more can go now, so the first in line leaves with what it has, if it has anything.
  void end_turn();
  /// For a queue that has just been opened: gives each lease a flight again, and forgets those whose deliveries have
  /// moved on. `blank` has what all those flights share.
  void resume_leases(const Flight& blank, Backlog& backlog, const Delay& delay);

  // What `Flights` is told of an erasure, for after a restart.
  void give_up_afterwards(Seq entry, Drop why);
  void drop_replies(const std::set<SubjectMark>& subjects);

 private:
  Leases leases_;
  Flights& flights_;
  std::deque<std::shared_ptr<Ask>> line_;
  std::optional<Instant> last_seen_;
};

}  // namespace outboxd
