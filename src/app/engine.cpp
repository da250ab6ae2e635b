#include "app/engine.hpp"

#include "maintenance/backfill.hpp"

namespace outboxd {
namespace {

constexpr Duration duty_interval = 1s;

}  // namespace

Engine::Engine(Store& store, Kinds kinds, Random& random, const EngineSettings& settings)
    : settings_(settings),
      dispatcher_(store, std::move(kinds), random, settings.dispatch),
      reconciler_(dispatcher_),
      retention_(dispatcher_, settings.retention),
      alerts_(store, settings.alerts) {}

Engine::~Engine() { reconciler_.stop(); }

void Engine::start() {
  dispatch_worker_.emplace("dispatch", dispatcher_.bell(), [this] { return dispatcher_.step(); });
  duty_workers_.emplace_back("housekeeping", house_bell_, [this] { return keep_house(); });
  duty_workers_.emplace_back("retention", prune_bell_, [this] { return prune(); });
  duty_workers_.emplace_back("refill", refill_bell_, [this] { return refill(); });
}

void Engine::stop(Duration grace) {
  reconciler_.stop();
  dispatcher_.shut_down(grace);
  duty_workers_.clear();
  dispatch_worker_.reset();
}

Duration Engine::keep_house() {
  Disk& disk = store().disk();
  disk.tend_ballast();
  const bool below_floor = disk.below_floor().has_value();
  if (std::exchange(was_below_floor_, below_floor) && !below_floor) dispatcher_.try_again_now();
  dispatcher_.save_when_due();

  const Status status = read_status(dispatcher_);
  history_.observe(store().clock().now(), store().writer().events_made(), status);
  alerts_.announce(status);
  // Only a commit can show that commits work again, and an application that was refused may not try another.
  if (disk.last_commit_failed()) store().writer().write([](Transaction& /*transaction*/) {});
  return duty_interval;
}

Duration Engine::prune() { return retention_.run_once() ? 0ms : duty_interval; }

Duration Engine::refill() {
  const bool more = step_backfills(dispatcher_);
  reconciler_.run_once();
  return more ? 0ms : duty_interval;
}

}  // namespace outboxd
