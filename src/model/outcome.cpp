#include "model/outcome.hpp"

#include <algorithm>
#include <cmath>

#include "model/limits.hpp"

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

/// Together, a destination's held deliveries are tried about once a minute, so a quiet box soon notices a recovery.
NextStep hold(Instant since, bool attempt_spent, const TryFacts& facts, const RetryPolicy& policy, Instant now,
              double jitter) {
  // They leave most of a rate limit to new events.
  const Duration interval = std::max<Duration>(1min, 4 * std::min<Duration>(facts.rate_interval, 24h));
  const Duration pace =
      std::min<Duration>(backoff(facts.tries + 1, policy, 0), interval * std::max<std::int64_t>(facts.held_count, 1));
  // Downwards, since the pace must never be slower than the cap.
  const Duration spread(static_cast<std::int64_t>(static_cast<double>(pace.count()) * jitter / 10));
  return {Action::retry, attempt_spent, std::min(now + pace - spread, since + policy.patience_in_force()), since};
}

/// For a try whose failure may be the event's fault.
NextStep blame(const TryFacts& facts, const RetryPolicy& policy, Instant now, double jitter) {
  if (facts.held_since) {
    const bool proven = facts.destination_works || now >= *facts.held_since + policy.patience_in_force();
    return proven ? NextStep{Action::dead, false, now} : hold(*facts.held_since, false, facts, policy, now, jitter);
  }
  if (facts.cut_short_from) return {Action::retry, false, *facts.cut_short_from};
  const int attempts = facts.attempts + 1;
  if (policy.holds(attempts)) return hold(now, true, facts, policy, now, jitter);
  if (attempts >= policy.max_attempts) return {Action::dead, true, now};
  return {Action::retry, true, now + backoff(attempts, policy, jitter)};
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
  // The policy may have changed since the last try.
  if (!policy.holds(facts.attempts)) facts.held_since.reset();
  // Without patience every try counts, as a hard budget should.
  if (policy.patience_in_force() == 0ms) facts.cut_short_from.reset();
  const auto again_at = [&](Instant due) { return NextStep{Action::retry, false, due, facts.held_since}; };

  switch (outcome.verdict) {
    case Verdict::delivered: return {Action::done, true, now};
    case Verdict::throttled: return again_at(now + snooze(outcome, policy));
    case Verdict::deferred: return again_at(now + outcome.retry_after.value_or(policy.base));
    case Verdict::unreachable:
    case Verdict::gone: return again_at(now);
    case Verdict::unavailable:
      if (facts.destination_failing) return again_at(now);
      break;
    case Verdict::rejected:
    case Verdict::failed: break;
  }
  if (outcome.whole_batch && facts.batch_size > 1) {
    return {Action::split, false, facts.cut_short_from.value_or(now), facts.held_since};
  }
  if (outcome.verdict == Verdict::rejected) return {Action::dead, true, now};
  return blame(facts, policy, now, jitter);
}

}  // namespace outboxd
