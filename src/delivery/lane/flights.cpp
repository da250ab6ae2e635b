#include "delivery/lane/flights.hpp"

#include <algorithm>
#include <atomic>

#include "base/expect.hpp"

namespace outboxd {
namespace {

/// A sink knows best why a request is slow, so it gets the first chance to say so.
constexpr Duration overdue_grace = 1s;

/// Wraps `done`. The flag is set if it is told that every delivery was deferred.
std::shared_ptr<std::atomic<bool>> watch_for_deferral(Sink::Done& done) {
  auto deferred = std::make_shared<std::atomic<bool>>(false);
  done = [deferred, inner = std::move(done)](std::vector<Outcome> outcomes) {
    *deferred =
        std::ranges::count(outcomes, Verdict::deferred, &Outcome::verdict) == std::ssize(outcomes) && !outcomes.empty();
    inner(std::move(outcomes));
  };
  return deferred;
}

}  // namespace

bool Flights::send(Flight flight) {
  expect(!flight.batch.items.empty(), "a request carries something");
  std::vector<Delivery> deliveries;
  deliveries.reserve(flight.batch.items.size());
  for (Batch::Item& item : flight.batch.items) deliveries.push_back(std::move(item.delivery));
  const std::size_t count = deliveries.size();

  const ConfiguredSink& target = *flight.target;
  if (!target.shape.outlasts_timeout) flight.deadline = flight.left_at + target.destination.timeout + overdue_grace;
  Flight& out = add(std::move(flight));
  Sink::Done done = inbox_.done_for(target.destination.id, out.id);
  // Only a rate limit cares, and the watch costs an allocation.
  const auto held_back = target.destination.rate_limit ? watch_for_deferral(done) : nullptr;
  try {
    out.cancel = target.sink->send(std::move(deliveries), done);
  } catch (const std::exception& error) {
    done(std::vector(count, Outcome{.error = error.what(), .whole_batch = true}));
  } catch (...) {
    done({});
  }
  return !held_back || !*held_back;
}

std::uint64_t Flights::add_lease(Flight flight) {
  flight.is_lease = true;
  return add(std::move(flight)).id;
}

Flight& Flights::add(Flight flight) {
  load_.add(flight.batch.bytes);
  if (!flight.is_lease) budget_.used.add(flight.batch.bytes);
  deliveries_ += std::ssize(flight.batch.items);
  flight.id = ++made_;
  return flights_[made_] = std::move(flight);
}

std::optional<Flight> Flights::take(std::uint64_t id) {
  auto node = flights_.extract(id);
  if (!node) return std::nullopt;
  Flight& flight = node.mapped();
  load_.remove(flight.batch.bytes);
  if (!flight.is_lease) budget_.used.remove(flight.batch.bytes);
  deliveries_ -= std::ssize(flight.batch.items);
  expect(load_.requests == flights_.size() && deliveries_ >= std::ssize(flights_), "requests in flight are counted");
  return std::move(flight);
}

Flight Flights::cancel(std::uint64_t id) {
  Flight flight = take(id).value();
  if (flight.cancel) flight.cancel();
  return flight;
}

std::optional<Flight> Flights::cancel_overdue(Instant now) {
  if (next_deadline() > now) return std::nullopt;
  return cancel(flights_.begin()->first);
}

std::optional<Flight> Flights::cancel_carrier_of(Seq entry) {
  for (const auto& [id, flight] : flights_) {
    if (std::ranges::binary_search(flight.batch.items, entry, {}, &Batch::Item::seq)) return cancel(id);
  }
  return std::nullopt;
}

std::vector<Flight> Flights::cancel_all() {
  std::vector<Flight> cancelled;
  while (!empty()) cancelled.push_back(cancel(flights_.begin()->first));
  return cancelled;
}

void Flights::drop_replies(const std::set<SubjectMark>& subjects) {
  const auto is_listed = [&](const Batch::Item& item) { return subjects.contains(item.subject); };
  for (auto& each : flights_) each.second.drops_reply |= std::ranges::any_of(each.second.batch.items, is_listed);
}

bool Flights::give_up_afterwards(Seq entry, Drop why) {
  for (auto& [id, flight] : flights_) {
    const auto item = std::ranges::lower_bound(flight.batch.items, entry, {}, &Batch::Item::seq);
    if (item == flight.batch.items.end() || item->seq != entry) continue;
    item->given_up = why;
    return true;
  }
  return false;
}

std::optional<Seq> Flights::first_about(SubjectMark subject) const {
  std::optional<Seq> first;
  for (const auto& [id, flight] : flights_) {
    const auto item = std::ranges::find(flight.batch.items, subject, &Batch::Item::subject);
    if (item != flight.batch.items.end()) first = std::min(item->seq, first.value_or(seq_max));
  }
  return first;
}

bool Flights::carries_retry() const {
  return std::ranges::any_of(flights_, [](const auto& each) {
    return std::ranges::any_of(each.second.batch.claims, [](const Claim* claim) { return claim->head.tries > 0; });
  });
}

bool Flights::any_left_in(int episode) const {
  return std::ranges::any_of(flights_, [&](const auto& each) { return each.second.episode == episode; });
}

bool Flights::carries(Seq entry) const {
  return std::ranges::any_of(flights_, [&](const auto& each) {
    return std::ranges::binary_search(each.second.batch.items, entry, {}, &Batch::Item::seq);
  });
}

std::vector<Seq> Flights::entries() const {
  std::vector<Seq> entries;
  for (const auto& [id, flight] : flights_) {
    for (const Batch::Item& item : flight.batch.items) entries.push_back(item.seq);
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace outboxd
