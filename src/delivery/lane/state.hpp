#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "base/metrics.hpp"
#include "delivery/lane/configured_sink.hpp"
#include "delivery/lane/intake.hpp"
#include "delivery/policy/health.hpp"
#include "delivery/queue/format.hpp"

namespace outboxd {

/// How the reason starts when a destination has paused itself.
inline constexpr std::string_view gone_reason = "The destination says that it is gone";

/// The notes that others than the lane write.
namespace lane_note {
/// Why it is paused; empty or absent if it is not.
inline const std::string paused = "lane.paused";
/// Not empty while a mirror needs a reconcile. Each new need writes a new value.
inline const std::string reconcile = "lane.reconcile";
}  // namespace lane_note

/// Counts since this process started. Callable from any thread.
struct LaneMetrics {
  std::array<std::atomic<std::int64_t>, verdict_names.size()> verdicts{};
  std::atomic<std::int64_t> retries = 0;
  std::atomic<std::int64_t> dead_lettered = 0;
  std::atomic<std::int64_t> redriven = 0;
  std::atomic<std::int64_t> discarded = 0;
  std::atomic<std::int64_t> coalesced = 0;
  Histogram request_time;
  /// From entering the outbox to being delivered.
  Histogram delivery_time;
};

/// The workers of a destination that is pulled.
struct WorkerState {
  std::size_t waiting = 0;
  /// When one last made a request. Empty if none has since this process started.
  std::optional<WallTime> last_seen_at;
  /// None waits, holds a lease, or has made a request lately.
  bool are_absent = false;
};

/// A lane at one moment: what everyone outside the dispatcher's lock sees of it.
struct LaneState {
  std::shared_ptr<const ConfiguredSink> target;
  std::shared_ptr<const Intake> intake;
  std::shared_ptr<LaneMetrics> metrics;
  /// The first seq that today's filter holds for.
  Seq filter_since{};

  /// A destination that is owed nothing soon counts as `ok`, since nothing could show that it is.
  Health::State health = Health::State::ok;
  std::optional<WallTime> failing_since;
  /// How often it has come back from failing.
  int recoveries = 0;
  /// Why it is paused; empty if it is not.
  std::string paused;
  /// Stays after a success for as long as some delivery is still being retried.
  std::string last_error;
  /// The same without the destination's words, for whatever is stored or sent on.
  std::string error_summary;
  /// Why the sink itself holds deliveries back, such as by a limit for each recipient.
  std::string deferral;
  /// Since the last delivery that was accepted.
  std::int64_t rejections = 0;

  /// Here `pending` leaves out what is delayed.
  Tally tally;
  std::int64_t in_flight = 0;
  std::int64_t dead = 0;
  /// When the oldest delivery entered the outbox, or its delay ended.
  std::optional<Instant> oldest_at;
  /// Of the delivery that has been held longest.
  std::optional<Instant> held_since;
  /// Some delivery waits to be tried again, or is being.
  bool retrying = false;
  /// Nothing goes out earlier, by the destination's wish or our own limit.
  Instant opens_at;
  /// No delivery that waits to be retried is due earlier.
  Instant next_due = never;
  /// Deliveries are waiting because all the requests allowed are out.
  bool full = false;
  /// Deliveries are waiting for a fuller batch.
  bool filling = false;

  /// See `lane_note::reconcile`.
  std::string reconcile_need;
  /// Its sink has come upon signs of a loss.
  bool suspect = false;
  /// As they are now, unlike the rest.
  std::shared_ptr<Notes> notes;
  std::optional<WorkerState> workers;

  const Destination& destination() const { return target->destination; }
  DestinationId id() const { return destination().id; }
  const std::string& name() const { return destination().name; }
  bool is_flowing() const { return paused.empty() && health == Health::State::ok; }
};

}  // namespace outboxd
