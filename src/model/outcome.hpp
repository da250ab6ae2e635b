#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "model/record.hpp"

namespace outboxd {

/// What a sink says of one try. The numbers are stored.
enum class Verdict {
  delivered = 0,
  /// The destination asked us to slow down.
  throttled = 1,
  /// A limit of our own held it back. No mark against the destination.
  deferred = 2,
  /// Name lookup, connecting or TLS failed.
  unreachable = 3,
  /// The destination, not this event, is probably at fault.
  unavailable = 4,
  /// This event will never be taken.
  rejected = 5,
  /// The destination says it no longer exists.
  gone = 6,
  failed = 7,
};

inline constexpr std::array<std::string_view, 8> verdict_names{"delivered",   "throttled", "deferred", "unreachable",
                                                               "unavailable", "rejected",  "gone",     "failed"};

constexpr std::string_view name_of(Verdict verdict) { return verdict_names.at(static_cast<std::size_t>(verdict)); }

/// Secrets in `error` and `excerpt` are masked, and both are cut short, before either is kept.
struct Outcome {
  Verdict verdict = Verdict::failed;
  /// One line for people. Empty when delivered.
  std::string error;
  /// The HTTP or SMTP status, or zero.
  int status = 0;
  /// What the destination replied.
  std::string excerpt;
  /// For `throttled` and `deferred`: how long to wait.
  std::optional<Duration> retry_after;
  /// The verdict is on the whole request, so a batch must be split to find who is to blame.
  bool whole_batch = false;
  /// Replaces the delivery's `sink_state` for its next try.
  std::optional<std::string> sink_state;
  /// `error` holds no words of the destination or the event. It goes without saying for `unreachable`.
  bool is_own_error = false;

  bool error_may_quote() const { return !error.empty() && !is_own_error && verdict != Verdict::unreachable; }
};

/// Among one destination's replies: the try that it is kept with.
struct ReplyId {
  Seq entry{};
  int try_number = 0;
};

/// Why a try failed, in a form that may be copied anywhere. A destination's words may quote a record, so they are kept
/// once, where an erasure finds them, and this only refers to them.
struct Complaint {
  /// In the box's own words. Empty if nothing failed.
  std::string summary;
  /// Set if the whole error is that reply's.
  std::optional<ReplyId> reply;
};

/// The verdict that an HTTP status earns.
Verdict verdict_of_status(int status, bool has_retry_after);

struct RetryPolicy {
  static constexpr int default_attempts = 12;

  Duration base = 30s;
  Duration cap = 1h;
  int max_attempts = default_attempts;
  /// How long a delivery that has used up its attempts is *held*, while nothing shows that the destination works.
  std::optional<Duration> patience;

  /// Whoever chose fewer attempts than the default is taken to mean a hard budget. More are never less safe.
  Duration patience_in_force() const { return patience.value_or(max_attempts >= default_attempts ? 7 * 24h : 0h); }
  bool holds(int attempts) const { return attempts >= max_attempts && patience_in_force() > 0ms; }
};

/// What the decision needs to know about the try, besides its outcome.
struct TryFacts {
  /// Attempts spent before this try.
  int attempts = 0;
  int batch_size = 1;
  bool destination_failing = false;
  /// Set if the try left before it was due: when that was.
  std::optional<Instant> cut_short_from;
  /// Set if the delivery is held.
  std::optional<Instant> held_since;
  /// Just before this try, the destination accepted a request that had left since `held_since`.
  bool destination_works = false;
  /// Before this one, counted or not.
  int tries = 0;
  /// How many of the destination's deliveries are held.
  std::int64_t held_count = 0;
  /// The time for each request that the destination's `rate_limit` allows.
  Duration rate_interval{};
};

struct NextStep {
  enum class Action { done, retry, split, dead };

  Action action;
  bool attempt_spent;
  /// When to try again, for `retry` and `split`.
  Instant due;
  /// Set if the delivery is held from now on, or still.
  std::optional<Instant> held_since;
};

/// What follows a try. `jitter` is at least 0 and below 1.
NextStep decide(const Outcome& outcome, TryFacts facts, const RetryPolicy& policy, Instant now, double jitter);

}  // namespace outboxd
