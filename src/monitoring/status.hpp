#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "delivery/lane/state.hpp"
#include "store/store.hpp"
#include "store/tables/destinations.hpp"

namespace outboxd {

class DeliveryView;

struct LaneStatus {
  std::shared_ptr<const ConfiguredSink> target;
  std::shared_ptr<const LaneMetrics> metrics;
  /// `ok`, `throttled`, `failing` or `paused`.
  std::string_view state;
  /// Why it is not sending at full speed, in plain words.
  std::optional<std::string> reason;
  std::optional<WallTime> failing_since;
  std::optional<WallTime> next_try_at;
  std::optional<std::string> last_error;
  /// As in `LaneState`, or else the reason for its state.
  std::string error_summary;
  Tally tally;
  std::int64_t in_flight = 0;
  std::int64_t dead = 0;
  Duration oldest_pending{};
  std::optional<Backfill> backfill;
  bool reconciling = false;
  /// Its `lost_note`.
  std::optional<std::string> lost;
  /// Deliveries wait for the destination, a rate limit or a free request.
  bool saturated = false;
  /// Failing, or paused because it said that it is gone.
  bool broken = false;
  /// It is `ok`, but some delivery waits to be tried again, or is being.
  bool retrying = false;
  /// It is `ok` and not retrying, but its oldest delivery is overdue.
  bool behind = false;
  /// Until when the signing secret before this one signs too.
  std::optional<WallTime> overlap_until;
  /// Empty unless the destination is pulled.
  std::optional<WorkerState> workers;

  const std::string& name() const { return target->destination.name; }
};

/// The box at one moment. It comes from running counters, so it costs the same whatever the backlog.
struct Status {
  /// `normal`, `saturated` or `writes_refused`.
  std::string_view state = "normal";
  std::optional<std::string> reason;
  bool writes_refused = false;
  /// The queue has failed, or a save has.
  bool deliveries_stopped = false;

  Seq last_seq{};
  /// Events up to here may be gone.
  Seq pruned_through{};
  std::optional<WallTime> backup_downloaded_at;
  std::int64_t unfanned = 0;
  Duration oldest_unfanned{};
  std::size_t waiters = 0;
  std::int64_t free_bytes = 0;
  std::int64_t queue_bytes = 0;
  std::vector<LaneStatus> lanes;
};

Status read_status(Store& store, const DeliveryView& deliveries);

}  // namespace outboxd
