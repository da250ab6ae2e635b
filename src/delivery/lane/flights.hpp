#pragma once

#include <map>
#include <memory>
#include <set>

#include "delivery/lane/batch.hpp"
#include "delivery/lane/inbox.hpp"
#include "delivery/policy/budget.hpp"

namespace outboxd {

/// A request that has left and not yet ended.
struct Flight {
  std::shared_ptr<const ConfiguredSink> target;
  Batch batch;
  Instant left_at;
  /// The destination's `Health::episode` when it left.
  int episode = 0;
  /// The relay's cursor when the batch was read.
  Seq cursor{};
  /// What `Recovery` said when it left.
  std::int64_t wake = 0;
  std::optional<Instant> evidence;
  /// Counts a lane's requests from one.
  std::uint64_t id = 0;
  Instant deadline = never;
  Sink::Cancel cancel;
  /// It carries a record that has been erased since, so what its reply may quote is not kept.
  bool drops_reply = false;
  /// A worker holds it, so it has no sink at work and no part in the budget.
  bool is_lease = false;
};

/// One lane's requests in flight, and their part of the budget.
class Flights {
 public:
  Flights(Inbox& inbox, Budget& budget) : inbox_(inbox), budget_(budget) {}
  Flights(const Flights&) = delete;
  ~Flights() { cancel_all(); }

  /// Hands the batch to its sink, whose answer comes through the inbox. False if the sink held all of it back, so that
  /// no request left.
  bool send(Flight flight);
  /// Counts it as out, sending nothing. Returns its id.
  std::uint64_t add_lease(Flight flight);
  /// Empty if it was cancelled.
  std::optional<Flight> take(std::uint64_t id);
  /// Cancels and takes a request that its sink has let run past the timeout.
  std::optional<Flight> cancel_overdue(Instant now);
  std::optional<Flight> cancel_carrier_of(Seq entry);
  std::vector<Flight> cancel_all();
  /// Makes this try the entry's last. False if it is not in flight.
  bool give_up_afterwards(Seq entry, Drop why);
  /// No word is kept of the replies to the requests that carry any of these.
  void drop_replies(const std::set<SubjectMark>& subjects);

  bool empty() const { return flights_.empty(); }
  const Load& load() const { return load_; }
  std::int64_t deliveries() const { return deliveries_; }
  Instant next_deadline() const { return empty() ? never : flights_.begin()->second.deadline; }
  /// How many requests have left in all.
  std::uint64_t made() const { return made_; }
  /// Whether some request carries a delivery that was tried before.
  bool carries_retry() const;
  bool any_left_in(int episode) const;
  bool carries(Seq entry) const;
  /// The oldest entry in flight that has this subject.
  std::optional<Seq> first_about(SubjectMark subject) const;
  /// In order.
  std::vector<Seq> entries() const;

 private:
  Flight& add(Flight flight);
  Flight cancel(std::uint64_t id);

  Inbox& inbox_;
  Budget& budget_;
  std::map<std::uint64_t, Flight> flights_;
  std::uint64_t made_ = 0;
  Load load_;
  std::int64_t deliveries_ = 0;
};

}  // namespace outboxd
