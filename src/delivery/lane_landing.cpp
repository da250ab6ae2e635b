// What a lane does with the answers to its requests.
#include <algorithm>
#include <unordered_set>

#include "base/log.hpp"
#include "delivery/lane.hpp"

namespace outboxd {
namespace {

using Action = NextStep::Action;

/// Of the verdicts in one request, the earliest in this list speaks for the destination.
int weight_of(Verdict verdict) {
  constexpr std::array order{Verdict::gone,        Verdict::throttled, Verdict::delivered, Verdict::unreachable,
                             Verdict::unavailable, Verdict::failed,    Verdict::rejected,  Verdict::deferred};
  return static_cast<int>(order.end() - std::ranges::find(order, verdict));
}

}  // namespace

void Lane::land(std::uint64_t flight_id, std::vector<Outcome> outcomes, Instant now) {
  if (!flights_.contains(flight_id)) return;
  const Flight flight = take_flight(flight_id);
  outcomes.resize(flight.batch.items.size(), {.error = "The sink gave no result for this delivery"});
  for (Outcome& outcome : outcomes) flight.outlet->make_fit_to_keep(outcome);
  metrics_->request_time.observe(now - flight.left_at);
  // A sink's notes must never be saved later than the outcomes that they go with.
  journal_notes();
  settle(flight, outcomes, now);
}

void Lane::end_overdue(Instant now) {
  while (next_deadline() <= now) {
    const auto& [flight_id, flight] = *flights_.begin();
    if (flight.cancel) flight.cancel();
    land(flight_id, std::vector(flight.batch.items.size(), flight.outlet->timed_out()), now);
  }
}

void Lane::settle(const Flight& flight, const std::vector<Outcome>& outcomes, Instant now) {
  const auto& items = flight.batch.items;
  std::unordered_set<const Claim*> held_back;
  std::optional<Health::Report> report;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const Outcome& outcome = outcomes[index];
    Claim& claim = *items[index].claim;
    if (held_back.contains(&claim)) continue;

    const bool speaks = !report || weight_of(outcome.verdict) > weight_of(report->verdict);
    if (speaks) {
      report = {outcome.verdict, flight.episode, claim.head.attempts == 0, {}, claim.head.group, outcome.error};
    }
    const NextStep step = settle_item(flight, items[index], outcome, now);
    if (speaks) report->due = step.due;
    if (step.action == Action::retry || step.action == Action::split) held_back.insert(&claim);
  }
  for (Claim* claim : flight.batch.claims) {
    held_back.contains(claim) ? backlog_->park(*claim) : backlog_->finish(*claim);
  }
  observe(report.value(), now);
}

NextStep Lane::settle_item(const Flight& flight, const Batch::Item& item, const Outcome& outcome, Instant now) {
  Head& head = item.claim->head;
  const int batch_size = static_cast<int>(flight.batch.items.size());
  const TryFacts facts{head.attempts, batch_size, health_.state() == Health::State::failing};
  const double jitter = outcome.verdict == Verdict::delivered ? 0 : services_.random.fraction();
  const NextStep step = decide(outcome, facts, destination().retry, now, jitter);
  const BoxClock& clock = services_.store.clock();

  ++metrics_->verdicts.at(static_cast<std::size_t>(outcome.verdict));
  if (outcome.verdict != Verdict::deferred) {
    if (!outcome.error.empty()) latest_error_ = outcome.error;
    queue_->record_attempt(item.seq, id(), head.tries++,
                           {clock.wall_at(flight.left_at), now - flight.left_at, outcome.verdict, step.attempt_spent,
                            outcome.status, outcome.error, outcome.excerpt});
  }
  if (step.attempt_spent) ++head.attempts;
  head.sink_state = outcome.sink_state.value_or(item.sink_state);
  head.due = step.due;

  switch (step.action) {
    case Action::done:
      metrics_->delivery_time.observe(now - item.at);
      backlog_->end_head(*item.claim, true);
      break;
    case Action::dead:
      log::warn("{}: entry {} is a dead letter after {} attempts: {}", name(), number(item.seq), head.attempts,
                outcome.error);
      queue_->journal({id(), DeadLetter{item.seq, flight.cursor, head.group, head.attempts, outcome.error, clock.wall(),
                                        head.sink_state}});
      ++metrics_->dead_lettered;
      ++dead_unsaved;
      backlog_->end_head(*item.claim, false);
      break;
    case Action::split: head.batch_max = (batch_size + 1) / 2; break;
    case Action::retry:
      if (!step.attempt_spent) break;
      ++metrics_->retries;
      // It failed alone, and should not drag a batch down with it next time.
      if (outcome.whole_batch) head.batch_max = 1;
      break;
  }
  return step;
}

void Lane::observe(const Health::Report& report, Instant now) {
  const Health::State before = health_.state();
  const bool was_spotless = health_.last_error().empty();
  health_.observe(report, now, services_.store.clock().wall(), health_rules());
  if (!was_spotless || report.verdict != Verdict::delivered) notes_->set(lane_note::health, health_.to_json().text());

  if (report.verdict == Verdict::gone && paused_.empty()) {
    set_paused(fmt::format("{} ({})", gone_reason, report.error));
    log::warn("{}: paused. {}", name(), paused_);
  }
  if (health_.state() == before) return;
  if (health_.state() == Health::State::failing) log::warn("{}: failing: {}", name(), report.error);
  if (health_.state() == Health::State::ok && before == Health::State::failing) {
    log::info("{}: working again", name());
    audit_due = {};
  }
}

std::string Lane::last_error() const {
  const bool retrying = backlog_ != nullptr && backlog_->next_due() != never;
  return health_.last_error().empty() && retrying ? latest_error_ : health_.last_error();
}

void Lane::note_success() {
  if (health_.state() == Health::State::failing) {
    observe({.verdict = Verdict::delivered}, services_.store.clock().now());
  }
}

}  // namespace outboxd
