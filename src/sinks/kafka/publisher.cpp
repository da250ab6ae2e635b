#include "sinks/kafka/publisher.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/units.hpp"

namespace outboxd {

Publisher::Publisher(ProducerPlan plan)
    : plan_(std::move(plan)), worker_("kafka", bell_, [this] { return run_once(); }) {}

Sink::Cancel Publisher::publish(std::vector<Delivery> deliveries, Sink::Done done) {
  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  {
    const Lock lock(mutex_);
    arrived_.push_back({std::move(deliveries), std::move(done), system_clock().steady() + plan_.timeout, cancelled});
  }
  bell_.ring();
  return [cancelled] { *cancelled = true; };
}

Duration Publisher::run_once() {
  if (producer_) producer_->poll();
  const Duration now = system_clock().steady();
  in_flight_.remove_if([&](Batch& batch) { return settle(batch, now); });
  // A fatal error is for good. And only a new producer goes back to `brokers`, and says again that all are down.
  if (producer_ && (producer_->fault() || (in_flight_.empty() && producer_->is_stale()))) producer_.reset();

  std::list<Batch> arrived;
  {
    const Lock lock(mutex_);
    arrived.swap(arrived_);
  }
  if (arrived.empty()) return in_flight_.empty() ? 1h : in_flight_.front().deadline - now;
  if (producer_ && in_flight_.empty() && producer_->has_old_certificate()) producer_.reset();
  while (!arrived.empty()) {
    in_flight_.splice(in_flight_.end(), arrived, arrived.begin());
    produce(in_flight_.back());
  }
  return 0ms;
}

void Publisher::produce(Batch& batch) {
  if (!producer_) {
    producer_.emplace(plan_, bell_,
                      [this](std::uintptr_t ticket, Outcome outcome) { note_report(ticket, std::move(outcome)); });
  }
  batch.first_ticket = next_ticket_;
  batch.outcomes.resize(batch.deliveries.size());
  next_ticket_ += batch.deliveries.size();
  const std::vector<Delivery> deliveries = std::move(batch.deliveries);
  // A short wait fits into the timeout. A long one would pass for an outage.
  if (const Duration wait = producer_->quota_wait(); wait > plan_.timeout / 4) {
    std::ranges::fill(batch.outcomes, Outcome{.verdict = Verdict::throttled,
                                              .error = "Kafka's quota for this client is exceeded",
                                              .retry_after = wait});
    return;
  }
  for (std::size_t at = 0; at < deliveries.size() && !producer_->fault() && !*batch.cancelled; ++at) {
    producer_->produce(*deliveries[at].event, batch.first_ticket + at);
  }
}

void Publisher::note_report(std::uintptr_t ticket, Outcome outcome) {
  const auto batch = std::ranges::find_if(
      in_flight_, [&](const Batch& each) { return ticket - each.first_ticket < each.outcomes.size(); });
  if (batch != in_flight_.end()) batch->outcomes[ticket - batch->first_ticket] = std::move(outcome);
}

bool Publisher::settle(Batch& batch, Duration now) {
  if (*batch.cancelled) return true;
  // librdkafka can report a timeout long after it is due, so the deadline is our own.
  Outcome unreported{.verdict = Verdict::unreachable};
  if (producer_->fault()) {
    unreported.error = *producer_->fault();
  } else if (now >= batch.deadline) {
    // librdkafka keeps to itself the errors after which it sends again.
    unreported.error = producer_->with_cause("Timed out after " + format_duration(plan_.timeout) + " waiting for Kafka",
                                             "A partition may lack a leader, or enough in-sync replicas");
  } else if (!std::ranges::all_of(batch.outcomes, [](const auto& outcome) { return outcome.has_value(); })) {
    return false;
  }
  std::vector<Outcome> outcomes;
  outcomes.reserve(batch.outcomes.size());
  for (auto& outcome : batch.outcomes) outcomes.push_back(std::move(outcome).value_or(unreported));
  if (std::ranges::count(outcomes, Verdict::unreachable, &Outcome::verdict) > 0) producer_->note_setback();
  batch.done(std::move(outcomes));
  return true;
}

}  // namespace outboxd
