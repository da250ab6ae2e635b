#include "mirrors/auditor.hpp"

#include "base/log.hpp"
#include "delivery/mirror_feed.hpp"
#include "model/mirror.hpp"

namespace outboxd {
namespace {

constexpr Duration audit_interval = 10s;
constexpr Duration retry_interval = 5s;

/// With nothing owed no probe goes out, so only an audit can tell that the mirror is back.
bool may_be_reached(const LaneState& mirror) {
  return mirror.is_flowing() || (mirror.paused.empty() && mirror.tally.pending == 0);
}

}  // namespace

bool MirrorAuditor::is_audit_due(const LaneState& mirror) const {
  const bool unheeded = mirror.suspect && mirror.reconcile_need.empty();
  return may_be_reached(mirror) && (audit_due_.load() <= store_.clock().now() || unheeded ||
                                    mirror.recoveries != recoveries_audited_ || is_changed(mirror));
}

bool MirrorAuditor::is_changed(const LaneState& mirror) const {
  const Lock lock(audited_mutex_);
  // Not by locking it, which could leave this thread to destroy a sink.
  return audited_.owner_before(mirror.target) || mirror.target.owner_before(audited_);
}

bool MirrorAuditor::is_mending_due(const LaneState& mirror) const {
  return may_be_reached(mirror) && !mirror.reconcile_need.empty() && mend_again_at_.load() <= store_.clock().now();
}

void MirrorAuditor::run_once(const LaneState& mirror) {
  if (is_audit_due(mirror)) audit(mirror);
  const auto audited = view_.find_lane(mirror.name());
  if (audited && audited->id() == mirror.id() && is_mending_due(*audited)) mend(*audited);
}

void MirrorAuditor::audit(const LaneState& mirror) try {
  audit_due_ = store_.clock().now() + audit_interval;
  recoveries_audited_ = mirror.recoveries;
  {
    const Lock lock(audited_mutex_);
    audited_ = mirror.target;
  }
  if (mirror.target->sink->mirror()->is_suspect()) steering_.ask_for_reconcile(mirror.id());
} catch (const Problem& problem) {
  log::debug("{}: the index cannot be checked: {}", mirror.name(), mirror.target->fit_to_keep(problem.what()));
}

void MirrorAuditor::mend(const LaneState& mirror) try {
  mirror.target->sink->mirror()->clear_suspicion();
  MirrorFeed feed(store_, dispatcher_, mirror.target);
  const Differences found =
      compare(*mirror.target, store_.writer().last_seq(), true, MirrorFeed::suits(mirror) ? &feed : nullptr);
  log::info("{}: reconciled; {} missing, {} stale and {} extra documents are being mended", mirror.name(),
            found.missing, found.stale, found.extra);
  steering_.finish_reconcile(*mirror.target, mirror.reconcile_need);
} catch (const Problem& problem) {
  if (!stopping_) log::warn("{}: the reconcile will be tried again: {}", mirror.name(), problem.what());
  mend_again_at_ = store_.clock().now() + retry_interval;
}

Differences MirrorAuditor::compare(const ConfiguredSink& mirror, Seq horizon, bool repair, MirrorFeed* feed) try {
  const Lock one_at_a_time(comparing_);
  return compare_mirror(store_, mirror, {horizon, repair, stopping_, feed});
} catch (const Problem& problem) {
  throw Problem(problem.code, mirror.fit_to_keep(problem.what()), problem.hint);
}

}  // namespace outboxd
