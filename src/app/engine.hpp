#pragma once

#include <list>

#include "collections/expiry/expiry.hpp"
#include "delivery/actions/controls.hpp"
#include "delivery/actions/destinations.hpp"
#include "delivery/actions/resend.hpp"
#include "delivery/actions/trace.hpp"
#include "delivery/dispatcher.hpp"
#include "delivery/progress_saver.hpp"
#include "delivery/retention.hpp"
#include "delivery/view.hpp"
#include "erasure/eraser.hpp"
#include "mirrors/reconciler.hpp"
#include "mirrors/waiters.hpp"
#include "monitoring/activity.hpp"
#include "monitoring/alerts.hpp"
#include "repair/repairs.hpp"
#include "repair/scrub.hpp"
#include "schedule/reports/reporter.hpp"
#include "schedule/scheduler.hpp"

namespace outboxd {

struct EngineSettings {
  DispatchSettings dispatch;
  RetentionSettings retention;
  AlertSettings alerts;
  Duration scrub_every = 7 * 24h;
};

/// The dispatcher and the background duties around it. Each duty is a step: `start` gives the steps threads that repeat
/// them, and tests call them instead. Each returns how long to wait before the next call.
class Engine {
 public:
  Engine(Store& store, Kinds kinds, Random& random, const EngineSettings& settings);
  ~Engine();

  /// What an upgrade or a restore has left to do before anything is served or sent.
  void finish_opening();
  void start();
  /// Lets requests in flight end within `grace`, saves, and ends the threads.
  void stop(Duration grace);

  /// Tends the disk, saves progress and the time, and announces alerts.
  Duration keep_house();
  Duration prune();
  Duration expire();
  Duration erase() { return eraser_.run_once(); }
  Duration emit_scheduled() { return scheduler_.run_once(); }
  Duration emit_reports() { return reporter_.run_once(); }
  /// An event has been scheduled.
  void wake_scheduler() {
    schedule_bell_.ring();
    report_bell_.ring();
  }
  /// Looks into any sign of damage.
  Duration repair() { return repairs_.run_once(); }
  Duration scrub() { return scrub_.run_once(); }
  void begin_scrub() { scrub_.begin_pass(); }
  bool is_scrubbing() const { return scrub_.is_under_way(); }
  /// Steps the backfills, and starts the reconciles that are due.
  Duration backfill();
  /// There may be a new backfill or reconcile to do.
  void wake_backfills() { backfill_bell_.ring(); }

  Store& store() { return store_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  const DeliveryView& view() const { return view_; }
  ProgressSaver& saver() { return saver_; }
  Destinations& destinations() { return destinations_; }
  Controls& controls() { return controls_; }
  Resender& resender() { return resender_; }
  Tracer& tracer() { return tracer_; }
  Waiters& waiters() { return waiters_; }
  Reconciler& reconciler() { return reconciler_; }
  Retention& retention() { return retention_; }
  Eraser& eraser() { return eraser_; }
  Alerts& alerts() { return alerts_; }
  Activity& activity() { return activity_; }
  const Pulse& dispatch_pulse() const { return dispatch_pulse_; }
  const EngineSettings& settings() const { return settings_; }

 private:
  Store& store_;
  Kinds kinds_;
  EngineSettings settings_;
  Dispatcher dispatcher_;
  DeliveryView view_{dispatcher_};
  ProgressSaver saver_;
  Destinations destinations_;
  Controls controls_;
  Resender resender_{store_, view_, saver_};
  Tracer tracer_{store_, view_, saver_};
  Waiters waiters_{store_, view_, saver_};
  Reconciler reconciler_{store_, dispatcher_};
  Retention retention_;
  Expiry expiry_{store_};
  Scheduler scheduler_{store_};
  Reporter reporter_{store_};
  Repairs repairs_{store_, dispatcher_, saver_};
  Scrub scrub_{store_, repairs_, settings_.scrub_every};
  Alerts alerts_;
  Eraser eraser_{store_, dispatcher_, saver_, alerts_, kinds_};
  Activity activity_;
  bool was_below_floor_ = false;
  bool was_calendar_believed_ = true;

  Pulse dispatch_pulse_;
  Bell house_bell_;
  Bell prune_bell_;
  Bell expiry_bell_;
  Bell backfill_bell_;
  Bell schedule_bell_;
  Bell report_bell_;
  Bell scrub_bell_;
  std::optional<Worker> dispatch_worker_;
  std::list<Worker> duty_workers_;
};

}  // namespace outboxd
