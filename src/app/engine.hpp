#pragma once

#include <list>

#include "delivery/dispatcher.hpp"
#include "indexing/reconciler.hpp"
#include "maintenance/retention.hpp"
#include "monitoring/alerts.hpp"
#include "monitoring/history.hpp"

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
  /// Backfills and reconciles.
  Duration refill();
  /// There may be a new backfill or reconcile to do.
  void wake_refill() { refill_bell_.ring(); }

  Store& store() { return dispatcher_.store(); }
  Dispatcher& dispatcher() { return dispatcher_; }
  Reconciler& reconciler() { return reconciler_; }
  Alerts& alerts() { return alerts_; }
  History& history() { return history_; }
  const EngineSettings& settings() const { return settings_; }

 private:
  EngineSettings settings_;
  Dispatcher dispatcher_;
  Reconciler reconciler_;
  Retention retention_;
  Alerts alerts_;
  History history_;
  bool was_below_floor_ = false;

  Bell house_bell_;
  Bell prune_bell_;
  Bell refill_bell_;
  std::optional<Worker> dispatch_worker_;
  std::list<Worker> duty_workers_;
};

}  // namespace outboxd
