#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/metrics.hpp"
#include "base/mutex.hpp"
#include "http/router.hpp"
#include "model/limits.hpp"

namespace outboxd {

class Activity;
class Alerts;
class Backups;
class Collections;
class Controls;
class Destinations;
class DeliveryView;
class Drill;
class Eraser;
class Peers;
class ProgressSaver;
class Pulls;
class Queries;
class Random;
class Reconciler;
class Replicator;
class Resender;
class Sources;
class Store;
class Tracer;
class Waiters;

/// Bounds how many long requests of one kind are under way. Callable from any thread.
class ConcurrencyLimit {
 public:
  explicit ConcurrencyLimit(int most) : most_(most) {}

  /// Counts one more for as long as the result or a copy of it lives. Null if the limit is reached.
  std::shared_ptr<void> take() {
    std::shared_ptr<void> ticket(this, [](ConcurrencyLimit* self) { --self->taken_; });
    return ++taken_ <= most_ ? ticket : nullptr;
  }

  int taken() const { return taken_; }

 private:
  int most_;
  std::atomic<int> taken_ = 0;
};

/// What the routes work with. It outlives the router.
struct Api {
  Store& store;
  Random& random;
  Collections& collections;
  Queries& queries;
  const DeliveryView& deliveries;
  ProgressSaver& saver;
  Destinations& destinations;
  Controls& controls;
  Pulls& pulls;
  Resender& resender;
  Tracer& tracer;
  Waiters& waiters;
  Reconciler& reconciler;
  Eraser& eraser;
  Backups& backups;
  /// Both are null without a replica.
  Replicator* replicator;
  Drill* drill;
  Alerts& alerts;
  Sources& sources;
  Activity& activity;
  Peers& peers;
  /// Says that there may be a new backfill or reconcile to do.
  std::function<void()> wake_backfills;
  /// Says that an event has been scheduled.
  std::function<void()> wake_scheduler;
  std::string_view version;
  /// Where inboxes have a port of their own.
  std::optional<std::string> inbox_listen;
  Instant started_at;
  std::atomic<Duration> idempotency_lifetime;

  /// Set when shutdown begins, so that long requests end at their next step.
  std::atomic<bool> stopping = false;
  /// Held from checking a request's conditions until its change is made.
  Mutex changing_destination;
  ConcurrencyLimit imports{limits::imports_max};
  ConcurrencyLimit sorted_exports{limits::imports_max};
  ConcurrencyLimit streams{limits::streams_max};
  std::atomic<std::int64_t> writes = 0;
  std::atomic<std::int64_t> writes_refused = 0;
  /// From a write's being read to its being on disk.
  Histogram write_time;
};

/// Every route.
Router make_router(Api& api);

void add_write_routes(Router& router, Api& api);
void add_record_routes(Router& router, Api& api);
void add_collection_routes(Router& router, Api& api);
void add_bulk_routes(Router& router, Api& api);
void add_import_routes(Router& router, Api& api);
void add_export_routes(Router& router, Api& api);
void add_event_routes(Router& router, Api& api);
void add_follow_routes(Router& router, Api& api);
void add_scheduled_routes(Router& router, Api& api);
void add_search_routes(Router& router, Api& api);
void add_destination_routes(Router& router, Api& api);
void add_source_routes(Router& router, Api& api);
void add_preview_routes(Router& router, Api& api);
void add_delivery_routes(Router& router, Api& api);
void add_pull_routes(Router& router, Api& api);
void add_dead_letter_routes(Router& router, Api& api);
void add_status_routes(Router& router, Api& api);
void add_metrics_routes(Router& router, Api& api);
void add_backup_routes(Router& router, Api& api);
void add_replica_routes(Router& router, Api& api);
void add_damage_routes(Router& router, Api& api);
void add_peer_routes(Router& router, Api& api);
void add_page_routes(Router& router);

}  // namespace outboxd
