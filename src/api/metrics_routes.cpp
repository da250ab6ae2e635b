#include <fmt/core.h>

#include "api/routes.hpp"
#include "api/source_routes.hpp"
#include "erasure/eraser.hpp"
#include "monitoring/alerts.hpp"
#include "monitoring/status.hpp"
#include "repair/scrub.hpp"
#include "replica/replicator.hpp"
#include "sources/sources.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

// Names hold nothing that would need escaping in a label.
std::string label_of(const LaneStatus& lane) { return fmt::format(R"(destination="{}")", lane.name()); }

void write_box(MetricsText& out, Api& api, const Status& status) {
  Store& store = api.store;
  const auto counter = [&](const char* name, const char* help, std::int64_t value) {
    out.family(name, "counter", help).sample(value);
  };
  const auto gauge = [&](const char* name, const char* help, auto value) {
    out.family(name, "gauge", help).sample(static_cast<double>(value));
  };

  out.family("outboxd_build_info", "gauge", "1, with the program's version.")
      .sample(1.0, fmt::format(R"(version="{}")", api.version));
  counter("outboxd_writes_total", "Record writes and emitted events that were acknowledged, imports aside.",
          api.writes);
  counter("outboxd_writes_refused_total", "Write requests refused because storage was full or failed.",
          api.writes_refused);
  counter("outboxd_events_total", "Events added to the outbox.", store.writer().events_made());
  counter("outboxd_commits_total", "Synced commits to the database.", store.writer().commits());
  out.family("outboxd_write_duration_seconds", "histogram", "From reading a write to having it on disk.")
      .sample(api.write_time);

  out.family("outboxd_state", "gauge", "1 for the state that the box is in.");
  for (const char* state : {"normal", "saturated", "writes_refused"}) {
    out.sample(status.state == state ? 1.0 : 0.0, fmt::format(R"(state="{}")", state));
  }
  out.family("outboxd_alert", "gauge", "1 for each alert that holds now.");
  for (const Alert& alert : api.alerts.evaluate(status)) {
    const auto [what, which] = alert.about();
    out.sample(1.0, fmt::format(R"(name="{}",{}="{}")", alert.name, what.empty() ? "destination" : what, which));
  }
  gauge("outboxd_unfanned", "Events that are not fanned out yet.", status.unfanned);
  gauge("outboxd_oldest_unfanned_seconds", "How long the oldest of those has waited.", seconds(status.oldest_unfanned));
  gauge("outboxd_waiters", "Requests that are waiting for a search index.", status.waiters);
  gauge("outboxd_event_streams", "Open event streams.", api.streams.taken());
  gauge("outboxd_disk_free_bytes", "Free space where the data folder lies.", status.free_bytes);
  gauge("outboxd_disk_floor_bytes", "Writes are refused below this much free space.", store.disk().floor_bytes());
  gauge("outboxd_events_bytes", "What the retained events hold.", store.writer().events_bytes());
  gauge("outboxd_erasures_pending", "Erasures whose values may still be in the files.", api.eraser.pending());
  out.family("outboxd_disk_used_bytes", "gauge", "Space taken in the data folder.");
  out.sample(sqlite_file_bytes(store.folder().database()), R"(store="database")")
      .sample(status.queue_bytes, R"(store="queue")");
  out.sample(sqlite_file_bytes(store.folder().search()), R"(store="search")");
  if (const auto at = Scrub::last_finished(*store.readers().for_api())) {
    gauge("outboxd_last_scrub_timestamp_seconds", "When the scrub last had read everything.",
          seconds(at->time_since_epoch()));
  }
  if (const auto at = api.alerts.certificate_expiry()) {
    gauge("outboxd_tls_certificate_expiry_timestamp_seconds", "When the server's certificate expires.",
          seconds(at->time_since_epoch()));
  }
  if (const auto at = api.alerts.backup().last_at) {
    gauge("outboxd_last_backup_timestamp_seconds", "When the last backup was made.", seconds(at->time_since_epoch()));
  }
}

void write_replica(MetricsText& out, const ReplicaStatus& replica) {
  out.family("outboxd_replica_lag_seconds", "gauge",
             "The age of the oldest change that the replica cannot restore yet.")
      .sample(seconds(replica.lag));
  out.family("outboxd_replica_uploaded_bytes_total", "counter", "What was uploaded to the replica.")
      .sample(replica.uploaded_bytes);
  if (!replica.last_at) return;
  out.family("outboxd_replica_last_timestamp_seconds", "gauge", "The latest moment that the replica can restore.")
      .sample(seconds(replica.last_at->time_since_epoch()));
}

void write_lanes(MetricsText& out, const Status& status) {
  const auto per_lane = [&](const char* name, const char* type, const char* help, const auto& value_of) {
    out.family(name, type, help);
    for (const LaneStatus& lane : status.lanes) out.sample(value_of(lane), label_of(lane));
  };
  const auto counter = [&](const char* name, const char* help, std::atomic<std::int64_t> LaneMetrics::*count) {
    per_lane(name, "counter", help, [&](const LaneStatus& lane) { return (*lane.metrics.*count).load(); });
  };
  const auto histogram = [&](const char* name, const char* help, Histogram LaneMetrics::*times) {
    per_lane(name, "histogram", help, [&](const LaneStatus& lane) -> const Histogram& { return *lane.metrics.*times; });
  };

  out.family("outboxd_deliveries_total", "counter", "Tries of deliveries, by verdict.");
  for (const LaneStatus& lane : status.lanes) {
    for (std::size_t verdict = 0; verdict < verdict_names.size(); ++verdict) {
      out.sample(lane.metrics->verdicts[verdict].load(),
                 fmt::format(R"({},verdict="{}")", label_of(lane), verdict_names[verdict]));
    }
  }
  out.family("outboxd_destination_state", "gauge", "1 for the state that the destination is in.");
  for (const LaneStatus& lane : status.lanes) {
    for (const char* state : {"ok", "throttled", "failing", "paused"}) {
      out.sample(lane.state == state ? 1.0 : 0.0, fmt::format(R"({},state="{}")", label_of(lane), state));
    }
  }
  counter("outboxd_retries_total", "Attempts that failed and will be made again.", &LaneMetrics::retries);
  counter("outboxd_dead_lettered_total", "Deliveries that became dead letters.", &LaneMetrics::dead_lettered);
  counter("outboxd_redriven_total", "Dead letters that were redriven.", &LaneMetrics::redriven);
  counter("outboxd_discarded_total", "Deliveries and dead letters that were discarded.", &LaneMetrics::discarded);
  counter("outboxd_coalesced_total", "Changes that were merged into an earlier write to a search index.",
          &LaneMetrics::coalesced);
  per_lane("outboxd_pending", "gauge", "Deliveries owed, in flight included.",
           [](auto& lane) { return lane.tally.pending; });
  per_lane("outboxd_pending_bytes", "gauge", "What the events of those deliveries hold.",
           [](auto& lane) { return lane.tally.pending_bytes; });
  per_lane("outboxd_delayed", "gauge", "Deliveries that wait for their delay to end, and are not pending yet.",
           [](auto& lane) { return lane.tally.delayed; });
  per_lane("outboxd_in_flight", "gauge", "Deliveries in flight.", [](auto& lane) { return lane.in_flight; });
  per_lane("outboxd_dead_letters", "gauge", "Dead letters kept.", [](auto& lane) { return lane.dead; });
  per_lane("outboxd_oldest_pending_seconds", "gauge", "How long the oldest owed delivery has waited.",
           [](auto& lane) { return seconds(lane.oldest_pending); });
  histogram("outboxd_request_duration_seconds", "How long requests to the destination took.",
            &LaneMetrics::request_time);
  histogram("outboxd_delivery_latency_seconds", "From entering the outbox to being delivered.",
            &LaneMetrics::delivery_time);
}

Reply metrics(Api& api) {
  const Status status = read_status(api.store, api.deliveries);
  const std::vector<SourceStatus> sources = api.sources.review();
  MetricsText out;
  write_box(out, api, status);
  if (api.replicator != nullptr) write_replica(out, api.replicator->status());
  write_lanes(out, status);
  write_source_metrics(out, sources);
  return {.body = out.take(), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace

void add_metrics_routes(Router& router, Api& api) {
  router.add({"GET", "/metrics", Scope::read, {}, [&api](Call& /*call*/) { return metrics(api); }});
}

}  // namespace outboxd
