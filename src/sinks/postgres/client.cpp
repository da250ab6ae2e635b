#include "sinks/postgres/client.hpp"

#include "sinks/postgres/errors.hpp"

namespace outboxd::postgres {

Client::Client(Settings settings, std::string source, LossDetector detector, EgressPolicy policy, Duration timeout)
    : settings_(std::move(settings)),
      source_(std::move(source)),
      detector_(std::move(detector)),
      timeout_(timeout),
      dialer_(settings_.access.servers, std::move(policy)),
      thread_("postgres", []() -> Duration { return 1h; }) {}

Sink::Cancel Client::start(Work work, std::function<void(Outcome)> done) {
  return thread_.add([this, work = std::move(work), done = std::move(done)](const std::atomic<bool>& cancelled) {
    broker::Watchdog watchdog(timeout_, cancelled);
    Outcome outcome = outcome_of(work, watchdog);
    if (!cancelled) done(std::move(outcome));
  });
}

Outcome Client::outcome_of(const Work& work, broker::Watchdog& watchdog) try {
  connect(watchdog);
  try {
    RemoteDatabase database(*connection_, watchdog, detector_, guesses_from_, settings_.table_prefix, source_);
    work(database);
    return {.verdict = Verdict::delivered};
  } catch (const Refusal& refusal) {
    Outcome outcome = postgres::outcome_of(refusal);
    // Another server, or another login, may not have this one's trouble.
    if (outcome.verdict == Verdict::unreachable) throw;
    connection_->run({{"ROLLBACK"}}, watchdog);
    return outcome;
  }
} catch (const std::exception& trouble) {
  connection_.reset();
  return {.verdict = Verdict::unreachable, .error = trouble.what()};
}

void Client::connect(broker::Watchdog& watchdog) {
  const Duration now = system_clock().steady();
  if (connection_ && connection_->is_quiet() && now < connected_at_ + broker::connection_lifetime) return;
  connection_.reset();
  dialer_.dial([&](const broker::Server& server,
                   const std::string& address) { connection_.emplace(settings_, server, address, watchdog); },
               watchdog);
  connected_at_ = now;
}

}  // namespace outboxd::postgres
