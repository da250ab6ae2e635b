#include "sinks/broker/batch_sender.hpp"

#include <algorithm>

#include "sinks/templates/template.hpp"

namespace outboxd::broker {
namespace {

constexpr Duration keep_alive_interval = 2s;
/// So that a changed DNS record, `ca_file` or file of credentials is followed.
constexpr Duration connection_lifetime = 1h;

bool is_hang_up(const Outcome& outcome) { return outcome.verdict == Verdict::failed && outcome.whole_batch; }

}  // namespace

BatchSender::BatchSender(Plan plan)
    : plan_(std::move(plan)),
      dialer_(plan_.access.servers, plan_.policy),
      worker_(plan_.name, bell_, [this] { return run_once(); }) {}

Sink::Cancel BatchSender::carry(std::vector<Delivery> batch, bool is_test, Sink::Done done) {
  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  {
    const Lock lock(mutex_);
    jobs_.push_back({std::move(batch), is_test, std::move(done), cancelled});
  }
  bell_.ring();
  return [cancelled] { *cancelled = true; };
}

Duration BatchSender::run_once() {
  if (const auto job = next_job()) {
    if (*job->cancelled) return 0ms;
    auto outcomes = outcomes_of(*job);
    if (!*job->cancelled) job->done(std::move(outcomes));
    return 0ms;
  }
  if (session_ && !session_->keep_alive()) hang_up();
  return session_ ? keep_alive_interval : 1h;
}

std::optional<BatchSender::Job> BatchSender::next_job() {
  const Lock lock(mutex_);
  if (jobs_.empty()) return std::nullopt;
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

std::vector<Outcome> BatchSender::outcomes_of(const Job& job) {
  // The batch that was ready behind a throttled one would meet the same answer.
  if (const Duration wait = quiet_until_ - system_clock().steady(); wait > 0ms && !job.is_test) {
    return std::vector(job.batch.size(), kept_back(wait));
  }
  std::vector<Outcome> outcomes(job.batch.size());
  std::vector<Message> messages;
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < job.batch.size(); ++at) {
    const auto& event = job.batch[at].event;
    try {
      messages.push_back({plan_.protocol->topic_of(*event), event, job.is_test, job.batch[at].sink_state});
      places.push_back(at);
    } catch (const RenderError& fault) {
      outcomes[at] = {.verdict = Verdict::rejected, .error = fault.what()};
    }
  }
  if (messages.empty()) return outcomes;
  Watchdog watchdog(plan_.timeout, *job.cancelled);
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
