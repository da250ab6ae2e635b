#pragma once

#include <list>

#include "admin/controls.hpp"
#include "admin/destinations.hpp"
#include "admin/resend.hpp"
#include "admin/trace.hpp"
#include "delivery/dispatcher.hpp"
#include "delivery/progress_saver.hpp"
#include "indexing/reconciler.hpp"
#include "indexing/waiters.hpp"
#include "maintenance/retention.hpp"
#include "monitoring/activity.hpp"
#include "monitoring/alerts.hpp"

namespace outboxd {

struct EngineSettings {
  DispatchSettings dispatch;
  RetentionSettings retention;
  AlertSettings alerts;
};

/// The dispatcher and the background duties around it. Each duty is a step: `start` gives the steps threads that repeat
/// them, and tests call them instead. Each returns how long to wait before the next call.
class Engine {
 public:
  Engine(Store& store, Kinds kinds, Random& random, const EngineSettings& settings);
  ~Engine();

  void start();
  /// Lets requests in flight end within `grace`, saves, and ends the threads.
  void stop(Duration grace);

  /// Tends the disk, saves progress and announces alerts.
  Duration keep_house();
  Duration prune();
  /// Steps the backfills, and starts the reconciles that are due.
  Duration refill();
  /// There may be a new backfill or reconcile to do.
  void wake_refill() { refill_bell_.ring(); }

  Store& store() { return store_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  ProgressSaver& saver() { return saver_; }
  Destinations& destinations() { return destinations_; }
  Controls& controls() { return controls_; }
  Resender& resender() { return resender_; }
  Tracer& tracer() { return tracer_; }
  Waiters& waiters() { return waiters_; }
  Reconciler& reconciler() { return reconciler_; }
  Alerts& alerts() { return alerts_; }
  Activity& activity() { return activity_; }
  const EngineSettings& settings() const { return settings_; }

 private:
  Store& store_;
  Kinds kinds_;
  EngineSettings settings_;
  Dispatcher dispatcher_;
  ProgressSaver saver_{store_, dispatcher_};
  Destinations destinations_;
  Controls controls_;
  Resender resender_{store_, dispatcher_, saver_};
  Tracer tracer_{store_, dispatcher_, saver_};
  Waiters waiters_{store_, dispatcher_, saver_};
  Reconciler reconciler_{store_, dispatcher_};
  Retention retention_;
  Alerts alerts_;
  Activity activity_;
  bool was_below_floor_ = false;

  Bell house_bell_;
  Bell prune_bell_;
  Bell refill_bell_;
  std::optional<Worker> dispatch_worker_;
  std::list<Worker> duty_workers_;
};

}  // namespace outboxd
