#include "sinks/broker/batch_sender.hpp"

#include <algorithm>

#include "sinks/templates/template.hpp"

namespace outboxd::broker {
namespace {

constexpr Duration keep_alive_interval = 2s;

bool is_hang_up(const Outcome& outcome) { return outcome.verdict == Verdict::failed && outcome.whole_batch; }

}  // namespace

BatchSender::BatchSender(Plan plan)
    : plan_(std::move(plan)),
      dialer_(plan_.access.servers, plan_.policy),
      thread_(plan_.name, [this] { return idle(); }) {}

Sink::Cancel BatchSender::carry(std::vector<Delivery> batch, bool is_test, Sink::Done done) {
  return thread_.add([this, batch = std::move(batch), is_test, done = std::move(done)](const auto& cancelled) {
    auto outcomes = outcomes_of(batch, is_test, cancelled);
    if (!cancelled) done(std::move(outcomes));
  });
}

Duration BatchSender::idle() {
  if (session_ && !session_->keep_alive()) hang_up();
  return session_ ? keep_alive_interval : 1h;
}

std::vector<Outcome> BatchSender::outcomes_of(const std::vector<Delivery>& batch, bool is_test,
                                              const std::atomic<bool>& cancelled) {
  // The batch that was ready behind a throttled one would meet the same answer.
  if (const Duration wait = quiet_until_ - system_clock().steady(); wait > 0ms && !is_test) {
    return std::vector(batch.size(), kept_back(wait));
  }
  std::vector<Outcome> outcomes(batch.size());
  std::vector<Message> messages;
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < batch.size(); ++at) {
    const auto& event = batch[at].event;
    try {
      messages.push_back({plan_.protocol->topic_of(*event), event, is_test, batch[at].sink_state});
      places.push_back(at);
    } catch (const RenderError& fault) {
      outcomes[at] = {.verdict = Verdict::rejected, .error = fault.what()};
    }
  }
  if (messages.empty()) return outcomes;
  Watchdog watchdog(plan_.timeout, cancelled);
  auto answers = publish(messages, watchdog);
  if (std::ranges::count(answers, Verdict::throttled, &Outcome::verdict) > 0) {
    quiet_until_ = system_clock().steady() + quota_wait;
  }
  for (std::size_t at = 0; at < places.size(); ++at) outcomes[places[at]] = std::move(answers[at]);
  return outcomes;
}

std::vector<Outcome> BatchSender::publish(const std::vector<Message>& messages, Watchdog& watchdog) {
  std::vector<Outcome> outcomes(messages.size(), {.verdict = Verdict::failed, .whole_batch = true});
  try {
    connect(watchdog);
    outcomes = session_->publish(messages, watchdog);
    // Some brokers refuse a message by hanging up. But one that has gone was not refusing anything.
    if (std::ranges::any_of(outcomes, is_hang_up)) connect(watchdog);
  } catch (const std::exception& trouble) {
    session_.reset();
    std::ranges::replace_if(outcomes, is_hang_up, Outcome{.verdict = Verdict::unreachable, .error = trouble.what()});
  }
  return outcomes;
}

void BatchSender::connect(Watchdog& watchdog) {
  std::string certificate = plan_.access.identity ? plan_.access.identity->certificate_now() : "";
  const Duration now = system_clock().steady();
  if (session_ && session_->keep_alive() && certificate == certificate_ && now < connected_at_ + connection_lifetime) {
    return;
  }
  hang_up();
  watchdog.note_progress();
  session_ = dialer_.connect(*plan_.protocol, watchdog);
  watchdog.note_progress();
  dialer_.learn(session_->peers());
  connected_at_ = now;
  certificate_ = std::move(certificate);
}

void BatchSender::hang_up() {
  if (session_) dialer_.learn(session_->peers());
  session_.reset();
}

}  // namespace outboxd::broker
