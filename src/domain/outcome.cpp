#include "domain/outcome.hpp"

#include <algorithm>
#include <cmath>

#include "domain/limits.hpp"

namespace outboxd {
namespace {

using Action = NextStep::Action;

Duration backoff(int attempts, const RetryPolicy& policy, double jitter) {
  const double doubled = std::ldexp(static_cast<double>(policy.base.count()), std::min(attempts - 1, 64));
  const double capped = std::min(doubled, static_cast<double>(policy.cap.count()));
  return Duration(static_cast<std::int64_t>(capped * (1 + jitter / 10)));
}

Duration snooze(const Outcome& outcome, const RetryPolicy& policy) {
  const Duration asked = outcome.retry_after.value_or(0ms);
  // Box time is rounded down to the millisecond, and a retry must never be early.
  return asked > 0ms ? std::min(asked + 1ms, limits::snooze_max) : policy.base;
}

}  // namespace

Verdict verdict_of_status(int status, bool has_retry_after) {
  if (status >= 200 && status < 300) return Verdict::delivered;
  if (status / 100 == 5 && has_retry_after) return Verdict::throttled;
  switch (status) {
    case 429: return Verdict::throttled;
    case 401:
    case 403:
    case 407:
    case 502:
    case 503:
    case 504: return Verdict::unavailable;
    case 400:
    case 413:
    case 415:
    case 422: return Verdict::rejected;
    case 410: return Verdict::gone;
    default: return Verdict::failed;
  }
}

NextStep decide(const Outcome& outcome, TryFacts facts, const RetryPolicy& policy, Instant now, double jitter) {
  switch (outcome.verdict) {
    case Verdict::delivered: return {Action::done, true, now};
    case Verdict::throttled: return {Action::retry, false, now + snooze(outcome, policy)};
    case Verdict::deferred: return {Action::retry, false, now + outcome.retry_after.value_or(policy.base)};
    case Verdict::unreachable:
    case Verdict::gone: return {Action::retry, false, now};
    case Verdict::unavailable:
      if (facts.destination_failing) return {Action::retry, false, now};
      break;
    case Verdict::rejected:
    case Verdict::failed: break;
  }
  if (outcome.whole_batch && facts.batch_size > 1) return {Action::split, false, now};
  const int attempts = facts.attempts + 1;
  if (outcome.verdict == Verdict::rejected || attempts >= policy.max_attempts) return {Action::dead, true, now};
  return {Action::retry, true, now + backoff(attempts, policy, jitter)};
}

}  // namespace outboxd
