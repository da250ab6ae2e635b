// A lane's set-up, and what it sends when. What it does with the answers is in lane_landing.cpp.
#include "delivery/lane.hpp"

#include <algorithm>
#include <atomic>

#include "base/log.hpp"
#include "store/alerts.hpp"

namespace outboxd {
namespace {

/// A sink knows best why a request is slow, so it gets the first chance to say so.
constexpr Duration overdue_grace = 1s;
constexpr Duration store_retry_interval = 250ms;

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

Lane::Lane(LaneServices& services, const Destination& destination, std::vector<DatedFilter> filters,
           std::shared_ptr<Notes> notes)
    : services_(services), notes_(std::move(notes)) {
  reconfigure(destination, std::move(filters));
}

Lane::~Lane() { detach(); }

void Lane::reconfigure(const Destination& destination, std::vector<DatedFilter> filters) {
  // A new address or login may well be the cure. A new signing secret is no reason to cut a Retry-After short.
  const auto unsigned_fields = [](const Destination& each) {
    return merge_patch(each.fields.view(), JsonView::trusted(R"({"secret":null})"));
  };
  const bool mended = outlet_ && unsigned_fields(destination) != unsigned_fields(this->destination());
  const Store& store = services_.store;
  outlet_ = std::make_shared<const Outlet>(
      SinkContext{destination, store.clock(), services_.random, notes_, store.source(), store.history()});
  filters_ = std::move(filters);
  reread_state();
  if (mended) health_.end_wait();
}

void Lane::reread_notes() { reconfigure(Destination(destination()), std::vector(filters_)); }

void Lane::reread_state() {
  paused_ = notes_->get(lane_note::paused).value_or("");
  window_ = RateWindow::from_text(notes_->get(lane_note::rate).value_or(""));
  if (!flights_.empty()) return;
  if (const auto saved = notes_->get(lane_note::health)) health_ = Health::from_json(JsonView::trusted(*saved));
  // The pause between probes is our own, unlike a Retry-After, and a fresh start need not sit it out.
  if (health_.state() == Health::State::failing) health_.end_wait();
}

void Lane::attach(Queue& queue, const Progress& start) {
  queue_ = &queue;
  backlog_ = &queue.open_backlog(start);
}

void Lane::detach() {
  while (!flights_.empty()) {
    if (const auto cancel = take_flight(flights_.begin()->first).cancel) cancel();
  }
  last_tally_ = tally();
  queue_ = nullptr;
  backlog_ = nullptr;
}

bool Lane::takes(const Entry& entry) const {
  if (entry.target) return *entry.target == id();
  const auto later = std::ranges::upper_bound(filters_, entry.seq, {}, &DatedFilter::from);
  // An alert about a destination would only deepen that destination's trouble.
  return later != filters_.begin() && std::prev(later)->filter.takes(entry.event) &&
         !is_alert_about(entry.event, name());
}

std::string Lane::group_of(const Entry& entry) const {
  std::string group = destination().group_of(entry.event);
  return group.empty() ? Backlog::own_group(entry.seq) : group;
}

Instant Lane::launch(Instant now) {
  full_ = false;
  if (!paused_.empty() || holds > 0) return never;
  Loader loader(services_.recent, services_.store.readers());
  while (tally().pending > deliveries_in_flight_) {
    if (!has_free_slot()) {
      full_ = true;
      return never;
    }
    if (const Instant opens = opens_at(now); opens > now) return opens;
    Batch batch;
    try {
      batch = assemble_batch(*backlog_, *outlet_, loader, health_, health_.pick(now, health_rules()), now);
    } catch (const QueueFailure&) {
      throw;
    } catch (const Problem& problem) {
      if (!problem.is(code::overloaded)) log::error("{}: {}", name(), problem.what());
      ++metrics_->verdicts[static_cast<std::size_t>(Verdict::deferred)];
      return store_free_at_ = now + store_retry_interval;
    }
    if (batch.items.empty()) return backlog_->has_fresh() ? now : backlog_->next_due();
    send(std::move(batch), now);
  }
  return never;
}

bool Lane::has_free_slot() const {
  if (health_.state() == Health::State::failing) return flights_.empty();
  if (health_.state() == Health::State::throttled) {
    return std::ranges::none_of(flights_, [&](const auto& each) { return each.second.episode == health_.episode(); }) &&
           flights_.size() < outlet_->requests_max();
  }
  return flights_.size() < outlet_->requests_max() && services_.budget.allows_more(load_);
}

Instant Lane::opens_at(Instant now) const {
  const auto& rate = destination().rate_limit;
  return std::max({now, health_.not_before(), store_free_at_, rate ? window_.opens_at(*rate, now) : now});
}

void Lane::send(Batch batch, Instant now) {
  std::vector<Delivery> deliveries;
  deliveries.reserve(batch.items.size());
  for (Batch::Item& item : batch.items) deliveries.push_back(std::move(item.delivery));
  load_.add(batch.bytes);
  services_.budget.used.add(batch.bytes);
  deliveries_in_flight_ += std::ssize(deliveries);

  const Instant deadline = outlet_->shape.outlasts_timeout ? never : now + destination().timeout + overdue_grace;
  const auto flight_id = ++flights_made_;
  Flight& flight =
      flights_[flight_id] = {outlet_, std::move(batch), {}, now, deadline, health_.episode(), queue_->cursor()};
  const std::size_t count = deliveries.size();
  Sink::Done done = services_.inbox->done_for(id(), flight_id);
  const auto& rate = destination().rate_limit;
  const auto held_back = rate ? watch_for_deferral(done) : nullptr;
  try {
    flight.cancel = outlet_->sink->send(std::move(deliveries), done);
  } catch (const std::exception& error) {
    done(std::vector(count, Outcome{.error = error.what(), .whole_batch = true}));
  } catch (...) {
    done({});
  }
  // What the sink held back was no request. Counting it would let one throttled mail recipient starve the others.
  if (rate && !*held_back) {
    window_.use(*rate, now);
    notes_->set(lane_note::rate, window_.to_text());
  }
}

Lane::Flight Lane::take_flight(std::uint64_t flight_id) {
  Flight flight = std::move(flights_.extract(flight_id).mapped());
  load_.remove(flight.batch.bytes);
  services_.budget.used.remove(flight.batch.bytes);
  deliveries_in_flight_ -= std::ssize(flight.batch.items);
  return flight;
}

void Lane::abandon(const std::optional<std::string>& group) {
  const Claim* claim = group ? backlog_->claim_of(*group) : nullptr;
  if (group && (claim == nullptr || !claim->taken)) return;
  std::vector<std::uint64_t> doomed;
  for (const auto& [flight_id, flight] : flights_) {
    if (!group || std::ranges::count(flight.batch.claims, claim) > 0) doomed.push_back(flight_id);
  }
  for (const auto flight_id : doomed) {
    const Flight flight = take_flight(flight_id);
    if (flight.cancel) flight.cancel();
    for (Claim* each : flight.batch.claims) backlog_->put_back(*each);
  }
}

bool Lane::is_in_flight(Seq seq) const {
  return std::ranges::any_of(flights_, [&](const auto& each) {
    return std::ranges::binary_search(each.second.batch.items, seq, {}, &Batch::Item::seq);
  });
}

std::vector<Seq> Lane::entries_in_flight() const {
  std::vector<Seq> entries;
  for (const auto& [flight_id, flight] : flights_) {
    for (const Batch::Item& item : flight.batch.items) entries.push_back(item.seq);
  }
  std::ranges::sort(entries);
  return entries;
}

void Lane::journal_notes() {
  for (auto& [key, value] : notes_->take_changes()) queue_->journal({id(), NoteChange{key, std::move(value)}});
}

void Lane::set_paused(std::string reason) {
  paused_ = std::move(reason);
  notes_->set(lane_note::paused, paused_);
}

void Lane::ask_for_reconcile() { notes_->set(lane_note::reconcile, std::to_string(services_.random.next())); }

}  // namespace outboxd
