#include "app/engine.hpp"

#include "base/log.hpp"
#include "delivery/backfill.hpp"

namespace outboxd {
namespace {

constexpr Duration duty_interval = 1s;

}  // namespace

Engine::Engine(Store& store, Kinds kinds, Random& random, const EngineSettings& settings)
    : store_(store),
      kinds_(std::move(kinds)),
      settings_(settings),
      dispatcher_(store, kinds_, random, settings.dispatch),
      saver_(store, dispatcher_, random),
      destinations_(store, random, kinds_, dispatcher_, saver_),
      controls_(store, random, dispatcher_, saver_),
      retention_(store, dispatcher_, saver_, settings.retention),
      alerts_(store, settings.alerts) {
  saver_.save_when_due();
}

Engine::~Engine() { reconciler_.stop(); }

void Engine::finish_opening() {
  repairs_.prove_indexes();
  eraser_.apply_undone();
}

void Engine::start() {
  dispatch_worker_.emplace("dispatch", dispatcher_.bell(), [this] {
    const Pulse::Beat beat(dispatch_pulse_);
    return dispatcher_.step();
  });
  duty_workers_.emplace_back("housekeeping", house_bell_, [this] { return keep_house(); });
  duty_workers_.emplace_back("retention", prune_bell_, [this] { return prune(); });
  duty_workers_.emplace_back("expiry", expiry_bell_, [this] { return expire(); });
  duty_workers_.emplace_back("erase", eraser_.bell(), [this] { return erase(); });
  duty_workers_.emplace_back("backfill", backfill_bell_, [this] { return backfill(); });
  duty_workers_.emplace_back("schedule", schedule_bell_, [this] { return emit_scheduled(); });
  duty_workers_.emplace_back("report", report_bell_, [this] { return emit_reports(); });
  duty_workers_.emplace_back("repair", store_.damage_signs().bell(), [this] { return repair(); });
  duty_workers_.emplace_back("scrub", scrub_bell_, [this] { return scrub(); });
}

void Engine::stop(Duration grace) {
  repairs_.stop();
  eraser_.stop();
  reporter_.stop();
  reconciler_.stop();
  dispatcher_.shut_down(grace);
  try {
    saver_.save();
    // Or else the time since the last commit would pass for time off.
    store_.writer().write([](Transaction& /*transaction*/) {});
  } catch (const Problem& problem) {
    log::warn("The last progress was not saved, so some deliveries may be repeated: {}", problem.what());
  }
  duty_workers_.clear();
  reconciler_.join();
  dispatch_worker_.reset();
}

Duration Engine::keep_house() {
  Disk& disk = store_.disk();
  const bool below_floor = disk.make_room().has_value();
  disk.tend_ballast();
  if (std::exchange(was_below_floor_, below_floor) && !below_floor) dispatcher_.try_again_now();
  const bool is_believed = store_.clock().is_believed();
  if (!std::exchange(was_calendar_believed_, is_believed) && is_believed) dispatcher_.try_again_now();
  saver_.save_when_due();

  const Status status = read_status(store_, view());
  activity_.observe(store_.clock().now(), store_.writer().writes_made(), status);
  alerts_.announce(status);
  // Only a commit can show that commits work again, and an application that was refused may not try another.
  if (disk.last_commit_failed()) store_.writer().write([](Transaction& /*transaction*/) {});
  store_.writer().save_time_when_due();
  return duty_interval;
}

Duration Engine::prune() { return retention_.run_once() ? 0ms : duty_interval; }

Duration Engine::expire() { return expiry_.run_once() ? 0ms : duty_interval; }

Duration Engine::backfill() {
  const bool more = step_backfills(store_, dispatcher_, saver_);
  reconciler_.start_due();
  return more ? 0ms : duty_interval;
}

}  // namespace outboxd
