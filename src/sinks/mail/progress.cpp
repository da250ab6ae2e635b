#include "sinks/mail/progress.hpp"

#include <fmt/core.h>

#include "json/writer.hpp"

namespace outboxd {

MailProgress::MailProgress(const std::string& sink_state) {
  if (sink_state.empty()) return;
  const auto state = JsonView::trusted(sink_state);
  for (const JsonView address : state["served"].elements()) served_.insert(address.string());
  for (const auto& [address, refusal] : state["refused"].members()) {
    refused_[address.string()] = {.verdict = Verdict::rejected,
                                  .error = refusal["error"].string(),
                                  .status = static_cast<int>(refusal["status"].integer().value_or(0))};
  }
}

void MailProgress::note(const std::string& address, Outcome outcome) {
  if (outcome.verdict == Verdict::delivered) {
    served_.insert(address);
    last_success_ = std::move(outcome);
  } else if (outcome.verdict == Verdict::rejected) {
    refused_[address] = std::move(outcome);
  } else if (outcome.verdict == Verdict::deferred) {
    if (!shortest_wait_ || outcome.retry_after < shortest_wait_->retry_after) shortest_wait_ = std::move(outcome);
  } else if (!setback_) {
    if (outcome.verdict == Verdict::failed) outcome.error = fmt::format("{}: {}", address, outcome.error);
    setback_ = std::move(outcome);
  }
}

Outcome MailProgress::outcome() const {
  if (auto unfinished = setback_ ? setback_ : shortest_wait_) {
    unfinished->sink_state = sink_state(true);
    return *unfinished;
  }
  if (refused_.empty()) return last_success_;

  Outcome outcome = refused_.begin()->second;
  outcome.error = served_.empty() ? "Not sent to" : fmt::format("Sent to {}, but not to", served_.size());
  for (const auto& [address, refusal] : refused_) outcome.error += fmt::format(" {}: {};", address, refusal.error);
  outcome.error.pop_back();
  outcome.sink_state = sink_state(false);
  return outcome;
}

std::string MailProgress::sink_state(bool with_refusals) const {
  if (served_.empty() && (refused_.empty() || !with_refusals)) return {};
  JsonWriter out;
  out.begin_object().field("served", std::vector(served_.begin(), served_.end()));
  if (with_refusals) {
    out.key("refused").begin_object();
    for (const auto& [address, refusal] : refused_) {
      out.key(address).begin_object().field("error", refusal.error).field("status", refusal.status).end_object();
    }
    out.end_object();
  }
  return out.end_object().take();
}

}  // namespace outboxd
