#include "sources/running_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "json/writer.hpp"
#include "model/limits.hpp"
#include "model/secrets.hpp"

namespace outboxd {
namespace {

constexpr Duration backoff_least = 1s;
constexpr Duration backoff_most = 30s;

}  // namespace

void SourceStatus::write(JsonWriter& out) const {
  out.begin_object().field("name", name()).field("kind", setup.source.kind_name());
  out.field("state", state).field("reason", reason);
  out.field("failing_since", tally.failing_since).field("last_error", tally.last_error);
  out.field("stored", tally.stored).field("repeats", tally.repeats).field("refused", tally.refused);
  out.field("turned_away", tally.turned_away).field("failed", failed).field("dropped", dropped);
  out.field("last_stored_at", tally.last_stored_at).field("last_refusal", tally.last_refusal);
  out.members_of(own.view()).end_object();
}

RunningSource::RunningSource(SourceSetup setup, std::shared_ptr<Arrivals> arrivals, Store& store, Random& random)
    : setup_(std::move(setup)), arrivals_(std::move(arrivals)) {
  arrivals_->forget_troubles();
  if (!setup_.flaw.empty()) {
    arrivals_->note_failure(setup_.flaw);
    return;
  }
  const Source& source = setup_.source;
  secrets_ = secret_values(source.kind->traits(), source.fields.view());
  try {
    inlet_.set(source.kind->make_inlet({source.name, source.fields.view(), store, random, *arrivals_}));
  } catch (const std::exception& error) {
    arrivals_->note_failure(error.what());
  }
}

void RunningSource::start() {
  const auto running = inlet();
  if (!running || !running->has_steps() || !setup_.paused.empty()) return;
  worker_.emplace("source", arrivals_->bell(), [this] { return step(); });
}

void RunningSource::end_steps() {
  const auto running = inlet();
  if (!running || !running->has_steps()) return;
  is_ending_ = true;
  running->interrupt();
  worker_.reset();
  inlet_.set(nullptr);
}

Duration RunningSource::step() try {
  const auto running = inlet();
  if (!running || is_ending_ || !setup_.paused.empty()) return 1h;
  const Duration pause = running->run_once();
  backoff_ = {};
  return pause;
} catch (const std::exception& error) {
  if (!is_ending_) arrivals_->note_failure(error.what());
  return backoff_ = std::clamp(2 * backoff_, backoff_least, backoff_most);
}

SourceStatus RunningSource::status(FailedCount count) const {
  const auto [failed, dropped] = count;
  SourceStatus status{
      .setup = setup_, .state = "failing", .tally = arrivals_->tally(), .failed = failed, .dropped = dropped};
  SourceTally& tally = status.tally;
  if (tally.last_error) tally.last_error = without_secrets(*tally.last_error);
  for (auto& [name, detail] : tally.alerts) detail = without_secrets(detail);
  if (!setup_.paused.empty()) {
    status.state = "paused";
    status.reason = setup_.paused;
  } else if (tally.last_error) {
    status.reason = tally.last_error;
  } else if (dropped > 0) {
    status.reason = fmt::format("{} dropped for good, with no room among its failed messages",
                                counted(dropped, "message was", "messages were"));
  } else if (failed > 0) {
    status.reason =
        fmt::format("{} could not be stored, and {} kept", counted(failed, "message"), failed == 1 ? "is" : "are");
  } else {
    status.state = "ok";
  }
  JsonWriter own;
  own.begin_object();
  if (const auto running = inlet()) running->write_status(own);
  status.own = own.end_object().take_json();
  return status;
}

std::string RunningSource::without_secrets(std::string text) const {
  for (const std::string& secret : secrets_) replace_all(text, secret, secret_mask);
  return printable(clip(text, limits::excerpt_bytes_max));
}

}  // namespace outboxd
