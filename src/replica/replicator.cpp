#include "replica/replicator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "json/writer.hpp"
#include "monitoring/alerts.hpp"
#include "store/store.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

/// The replica is behind once it has missed so many turns, and at least the time below.
constexpr int turns_missed_max = 6;
constexpr Duration lag_allowed_least = 3s;
/// For a snapshot with no earlier one to rest on, as long as nothing fails.
constexpr Duration copying_allowed = 1h;

}  // namespace

void ReplicaStatus::write(JsonWriter& out) const {
  out.field("url", url).field("state", state).field("lag_seconds", seconds(lag)).field("last_at", last_at);
  out.field("first_at", first_at).field("history_lost", has_lost_history);
  out.field("last_error", last_error).field("encrypted", is_encrypted).field("uploaded_bytes", uploaded_bytes);
  out.field("branch", branch.text());
  out.key("snapshot").begin_object().field("last_at", snapshot_at).field("percent", snapshot_percent).end_object();
}

Replicator::Replicator(Store& store, Alerts& alerts, Random& random, ReplicaSettings settings, KeyRing keys,
                       const ObjectStore::Open& open)
    : store_(store),
      alerts_(alerts),
      settings_(std::move(settings)),
      keys_(std::move(keys)),
      shipper_(store, random, settings_, keys_, open([this] { return store_.clock().now() >= stop_at_.load(); })),
      pruner_(store, settings_, shipper_, open([this] { return stopping_.load(); }),
              [this] { return stopping_.load(); }) {
  // Before alerts are first announced, so that one that still holds is not cleared and raised again.
  watch();
}

void Replicator::start() {
  workers_.emplace_back("replica", ship_bell_, [this] { return ship(); });
  workers_.emplace_back("replica-prune", prune_bell_, [this] { return prune(); });
  workers_.emplace_back("replica-watch", watch_bell_, [this] { return watch(); });
}

void Replicator::stop(Duration grace) {
  stopping_ = true;
  stop_at_ = store_.clock().now() + grace;
  workers_.clear();
  while (store_.clock().now() < stop_at_.load() && shipper_.flush_once()) {
  }
}

void Replicator::start_afresh() {
  shipper_.start_afresh();
  ship_bell_.ring();
}

ReplicaStatus Replicator::status() const {
  ChangeLogExtent change_log;
  std::int64_t data_bytes = 0;
  // Read before the report: a change leaves the change log only with a commit that the report may not show yet.
  try {
    const auto database = store_.readers().for_api();
    change_log = measure_change_log(*database);
    data_bytes = file_bytes(store_.folder().database()) - unused_bytes(*database);
  } catch (const Problem&) {
    // Status is how damage is told, so damage must not fail it.
  }
  const Shipper::Report report = shipper_.report();
  const ReplicaState& state = report.state;
  ReplicaStatus status{.url = settings_.location.url,
                       .has_lost_history = state.has_lost_history(),
                       .last_error = report.last_error,
                       .conflict = report.conflict,
                       .is_encrypted = !keys_.empty(),
                       .uploaded_bytes = report.uploaded_bytes,
                       .branch = state.branch};
  const auto timeline = store_.clock().read().timeline;
  if (!state.snapshots.empty()) {
    status.snapshot_at = timeline->wall_at(state.snapshots.back().whole_at);
    status.last_snapshot = state.snapshots.back().first;
  }
  if (state.is_restorable()) {
    const auto is_sound = [&](const auto& snapshot) { return snapshot.first >= state.lost_before; };
    status.last_moment = state.last_moment.value().number;
    status.last_at = corrected_time(state.last_moment.value(), *timeline);
    status.first_at =
        std::min(*status.last_at, timeline->wall_at(std::ranges::find_if(state.snapshots, is_sound)->whole_at));
  }
  if (state.scan) status.snapshot_percent = 100 * state.scan->bytes / std::max(data_bytes, state.scan->bytes + kib);

  const bool needs_snapshot = !state.has_base || !state.is_restorable() || !change_log.from;
  std::optional<Instant> since = state.behind_since ? state.behind_since : change_log.oldest_at;
  if (!since && needs_snapshot) since = report.whole_at;
  if (since) status.lag = std::max(1ms, store_.clock().now() - *since);

  const bool is_copying = needs_snapshot && !report.last_error;
  const Duration allowed = std::max(turns_missed_max * settings_.every, lag_allowed_least);
  status.state = report.has_looked ? "ok" : "starting";
  if (is_copying) status.state = "copying";
  if (report.last_error) status.state = "failing";
  status.keeps_failing = report.last_error && store_.clock().now() - report.failing_since > allowed;
  status.is_behind = status.lag > (is_copying && state.scan ? std::max(allowed, copying_allowed) : allowed);
  if (status.is_behind) status.state = "behind";
  if (status.conflict) status.state = "conflict";
  return status;
}

Duration Replicator::watch() {
  const ReplicaStatus now = status();
  std::optional<std::string> behind;
  if (now.is_behind) {
    behind = fmt::format(
        "The replica is {} behind: {}", format_duration(std::chrono::ceil<std::chrono::seconds>(now.lag)),
        now.last_error.value_or(now.conflict ? "see replica_conflict" : "uploads are slow, or get no answer"));
  } else if (now.keeps_failing) {
    behind = "The replica cannot be reached: " + now.last_error.value_or("");
  }
  alerts_.set_condition("replica_behind", behind);
  alerts_.set_condition("replica_conflict", now.conflict);
  std::optional<std::string> lost;
  if (now.has_lost_history) {
    lost = "Objects of the replica are missing or damaged, so " +
           (now.first_at ? "it goes back only to " + format_time(*now.first_at) : "it needs a new snapshot");
  }
  alerts_.set_condition("replica_history_lost", lost);
  const auto trouble = pruner_.trouble();
  alerts_.set_condition("replica_not_pruned",
                        trouble ? std::optional("Old objects cannot be removed: " + *trouble) : std::nullopt);
  return 1s;
}

void Replicator::switch_off(Store& store) {
  const ChangeLogExtent change_log = measure_change_log(*store.readers().for_worker());
  for (bool is_empty = !change_log.from && !change_log.oldest_at; !is_empty;) {
    store.writer().write([&](Transaction& transaction) { is_empty = clear_some_change_log(transaction.database()); });
  }
}

}  // namespace outboxd
