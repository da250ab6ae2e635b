#include "delivery/lane/workers.hpp"

#include <algorithm>

#include "base/expect.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

/// A worker that polls without waiting is still there between two requests.
constexpr Duration absent_after = 1min;

/// Null unless the delivery is still the first of its group, and has not been tried since the lease began.
Claim* claim_again(Backlog& backlog, const Lease& lease) {
  const auto owed = backlog.owed().find(lease.entry);
  const auto first = owed ? backlog.first_of(owed->group) : std::nullopt;
  if (!first || first->seq != lease.entry) return nullptr;
  const auto head = backlog.head_of(first->group);
  if (head && head->seq == lease.entry && head->tries > lease.tries) return nullptr;
  return backlog.take_group(first->group);
}

}  // namespace

Workers::~Workers() {
  for (const auto& ask : line_) ask->answered.ring();
}

WorkerState Workers::state(const BoxClock& clock) const {
  const bool was_seen_lately = last_seen_ && clock.now() - *last_seen_ < absent_after;
  return {.waiting = waiting(),
          .last_seen_at = last_seen_ ? std::optional(clock.wall_at(*last_seen_)) : std::nullopt,
          .are_absent = line_.empty() && flights_.empty() && !was_seen_lately};
}

void Workers::lend(Flight flight) {
  expect(!line_.empty() && flight.batch.items.size() == 1, "a lease is of one delivery, to a worker that asks");
  Ask& ask = *line_.front();
  Batch::Item& item = flight.batch.items.front();
  Lease lease{.entry = item.seq,
              .secret = ask.secret,
              .began = flight.left_at,
              .until = flight.left_at + ask.lease,
              .tries = item.claim->head.tries,
              .subject = item.subject};
  ask.given.push_back({lease.receipt(), item.claim->head.attempts + 1, std::move(item.delivery.event)});
  ask.given_bytes += flight.batch.bytes;
  lease.flight = flights_.add_lease(std::move(flight));
  leases_.put(lease);
  if (ask.given.size() == ask.events_max || ask.given_bytes >= limits::receive_bytes_max) end_turn();
}

void Workers::end_turn() {
  if (line_.empty() || line_.front()->given.empty()) return;
  line_.front()->answered.ring();
  line_.pop_front();
}

void Workers::resume_leases(const Flight& blank, Backlog& backlog, const Delay& delay) {
  for (Lease lease : leases_.all()) {
    Claim* claim = claim_again(backlog, lease);
    if (claim == nullptr) {
      leases_.remove(lease.entry);
      continue;
    }
    Flight flight = blank;
    flight.left_at = std::min(lease.began, blank.left_at);
    flight.drops_reply = lease.drops_reply;
    flight.batch.claims = {claim};
    flight.batch.has_content = true;
    flight.batch.items.push_back({.claim = claim,
                                  .seq = lease.entry,
                                  .subject = lease.subject,
                                  .at = delay.due_since(claim->run.front()),
                                  .given_up = lease.given_up});
    lease.flight = flights_.add_lease(std::move(flight));
    leases_.put(lease);
  }
}

void Workers::give_up_afterwards(Seq entry, Drop why) {
  const Lease* found = leases_.find(entry);
  if (found == nullptr) return;
  Lease lease = *found;
  lease.given_up = why;
  leases_.put(lease);
}

void Workers::drop_replies(const std::set<SubjectMark>& subjects) {
  for (Lease lease : leases_.all()) {
    if (!subjects.contains(lease.subject)) continue;
    lease.drops_reply = true;
    leases_.put(lease);
  }
}

}  // namespace outboxd
