#include "api/routes.hpp"
#include "api/views.hpp"
#include "backup/backups.hpp"
#include "base/zone.hpp"
#include "erasure/eraser.hpp"
#include "model/limits.hpp"
#include "monitoring/activity.hpp"
#include "monitoring/alerts.hpp"
#include "monitoring/overall.hpp"
#include "monitoring/status.hpp"
#include "peers/peers.hpp"
#include "repair/scrub.hpp"
#include "replica/drill.hpp"
#include "sources/sources.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

std::int64_t count_troubled(const Peers& peers) {
  std::int64_t count = 0;
  peers.scan("", [&](const PeerStatus& peer) {
    const std::string state = peer.sighting.reported ? peer.sighting.report.view()["state"].string() : "";
    count += peer.is_silent || peer.conflict || state != "ok" ? 1 : 0;
    return true;
  });
  return count;
}

void write_overall(JsonWriter& out, const Overall& overall) {
  out.begin_object().field("state", name_of(overall.state)).field("summary", overall.summary);
  out.field("detail", overall.detail).key("findings").begin_array();
  for (const Finding& finding : overall.findings) {
    out.begin_object().field("name", finding.name).field("severity", name_of(finding.severity));
    out.field("destination", finding.destination).field("title", finding.title).field("detail", finding.detail);
    if (finding.about) out.field(finding.about->first, finding.about->second);
    out.field("since", finding.since).end_object();
  }
  out.end_array().end_object();
}

std::optional<WallTime> corrected(const BoxClock& clock, std::optional<WallTime> stamp) {
  if (!stamp) return stamp;
  const WallTime known = clock.wall_at(clock.instant_of(*stamp));
  return std::chrono::abs(known - *stamp) < Timeline::noise ? *stamp : known;
}

void write_erased_copies(JsonWriter& out, Api& api) {
  out.begin_array();
  try {
    for (const ErasedCopy& copy : api.backups.erased_copies()) {
      out.begin_object().field("path", copy.path).field("goes_at", copy.goes_at).end_object();
    }
  } catch (const Problem&) {
    // The status must still be able to tell of the damage.
    if (api.store.damage_signs().describe().empty()) throw;
  }
  out.end_array();
}

Reply status(Api& api) {
  Store& store = api.store;
  const Status status = read_status(api.store, api.deliveries);
  const std::vector<SourceStatus> sources = api.sources.review();

  JsonWriter out;
  out.begin_object().field("state", status.state).field("reason", status.reason).field("name", store.source());
  out.field("version", api.version)
      .field("uptime_seconds", (store.clock().now() - api.started_at) / 1s)
      .key("alerts")
      .begin_array();
  const std::vector<Alert> alerts = api.alerts.evaluate(status);
  for (const Alert& alert : alerts) out.value(alert.to_json());
  write_overall(out.end_array().key("overall"), judge(status, alerts));

  out.key("outbox").begin_object().field("last_seq", status.last_seq).field("unfanned", status.unfanned);
  out.field("pruned_through", status.pruned_through);
  out.field("oldest_unfanned_seconds", seconds(status.oldest_unfanned)).end_object();
  out.key("waiters").begin_object().field("active", status.waiters).field("cap", limits::waiters_max).end_object();
  out.key("streams").begin_object().field("active", api.streams.taken()).field("cap", limits::streams_max).end_object();

  out.key("disk")
      .begin_object()
      .field("free_bytes", status.free_bytes)
      .field("floor_bytes", store.disk().floor_bytes());
  out.field("database_bytes", sqlite_file_bytes(store.folder().database()))
      .field("events_bytes", store.writer().events_bytes());
  out.field("queue_bytes", status.queue_bytes)
      .field("search_bytes", sqlite_file_bytes(store.folder().search()))
      .end_object();

  const BoxClock::Reading time = store.clock().read();
  const auto settles_at = time.timeline->settles_at();
  out.key("clock").begin_object().field("believed", time.timeline->is_believed()).field("now", time.wall);
  out.field("calendar", time.calendar).field("time_zone", box_zone().name());
  out.field("settles_in_seconds", settles_at ? std::optional(seconds(*settles_at - time.now)) : std::nullopt)
      .end_object();

  const BackupState backup = api.alerts.backup();
  out.key("backup").begin_object().field("last_at", backup.last_at).field("last_error", backup.last_error);
  if (status.backup_downloaded_at) out.field("downloaded_at", corrected(store.clock(), status.backup_downloaded_at));
  out.field("damaged", backup.damaged).end_object();
  const auto scrubbed_at = corrected(store.clock(), Scrub::last_finished(*store.readers().for_api()));
  out.key("scrub").begin_object().field("last_at", scrubbed_at).end_object();
  if (api.replicator != nullptr) {
    api.replicator->status().write(out.key("replica").begin_object());
    api.drill->write_status(out.key("drill"));
    out.end_object();
  } else {
    out.field("replica", std::nullopt);
  }

  out.field("peers", api.peers.count()).field("peers_troubled", count_troubled(api.peers));
  out.field("erasures_pending", api.eraser.pending());
  write_erased_copies(out.key("erased_copies"), api);

  out.field("inbox_listen", api.inbox_listen).key("sources").begin_array();
  for (const SourceStatus& source : sources) source.write(out);
  out.end_array();

  out.key("destinations").begin_array();
  for (const LaneStatus& lane : status.lanes) write_lane_status(out, lane);
  return {.body = out.end_array().end_object().take()};
}

Reply history(Api& api) {
  JsonWriter out;
  out.begin_object().field("step_seconds", Activity::step / 1s).key("items").begin_array();
  const BoxClock& clock = api.store.clock();
  const Instant now = clock.now();
  const WallTime wall = clock.wall();
  for (const Activity::Sample& sample : api.activity.samples()) {
    out.begin_object()
        .field("at", wall + (sample.at - now))
        .field("writes", sample.writes)
        .field("deliveries", sample.deliveries);
    out.field("failures", sample.failures).field("pending", sample.pending).end_object();
  }
  return {.body = out.end_array().end_object().take()};
}

Reply healthy() { return Reply::json(json_object("status", "ok")); }

Reply readiness(Store& store) {
  const auto refusal = store.disk().refusal();
  // Anyone may ask, so the answer gives no figures.
  if (refusal) throw Problem(code::writes_refused, "Writes are being refused", "GET /v1/status says why.");
  if (store.writer().is_stalled()) {
    throw Problem(code::writes_refused, "Writes are being kept waiting", "GET /v1/status says why.");
  }
  return healthy();
}

}  // namespace

void add_status_routes(Router& router, Api& api) {
  router.add({"GET", "/v1/status", Scope::read, {}, [&api](Call& /*call*/) { return status(api); }});
  router.add({"GET", "/v1/history", Scope::read, {}, [&api](Call& /*call*/) { return history(api); }});
  router.add({"GET", "/healthz", Scope::open, {}, [](Call& /*call*/) { return healthy(); }});
  router.add({"GET", "/readyz", Scope::open, {}, [&api](Call& /*call*/) { return readiness(api.store); }});
}

}  // namespace outboxd
