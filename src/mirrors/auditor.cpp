#include "mirrors/auditor.hpp"

#include "base/log.hpp"
#include "delivery/dispatcher.hpp"
#include "model/mirror.hpp"

namespace outboxd {
namespace {

constexpr Duration audit_interval = 10s;
constexpr Duration retry_interval = 5s;

/// With nothing owed no probe goes out, so only an audit can tell that the index is back.
bool may_be_reached(const LaneState& index) {
  return index.is_flowing() || (index.paused.empty() && index.tally.pending == 0);
}

}  // namespace

bool IndexTender::is_audit_due(const LaneState& index) const {
  const bool unheeded = index.suspect && index.reconcile_need.empty();
  return may_be_reached(index) &&
         (audit_due_.load() <= store_.clock().now() || unheeded || index.recoveries != recoveries_audited_);
}

bool IndexTender::is_mending_due(const LaneState& index) const {
  return may_be_reached(index) && !index.reconcile_need.empty() && mend_again_at_.load() <= store_.clock().now();
}

void IndexTender::run_once(const LaneState& index) {
  if (is_audit_due(index)) audit(index);
  const auto audited = dispatcher_.find_lane(index.name());
  if (audited && audited->id() == index.id() && is_mending_due(*audited)) mend(*audited);
}

void IndexTender::audit(const LaneState& index) try {
  audit_due_ = store_.clock().now() + audit_interval;
  recoveries_audited_ = index.recoveries;
  if (index.target->sink->index()->is_suspect()) dispatcher_.ask_for_reconcile(index.id());
} catch (const Problem& problem) {
  log::debug("{}: the index cannot be checked: {}", index.name(), index.target->fit_to_keep(problem.what()));
}

void IndexTender::mend(const LaneState& index) try {
  index.target->sink->index()->clear_suspicion();
  const Differences found = compare(*index.target, store_.writer().last_seq(), true);
  log::info("{}: reconciled; {} missing, {} stale and {} extra documents are being mended", index.name(), found.missing,
            found.stale, found.extra);
  dispatcher_.finish_reconcile(*index.target, index.reconcile_need);
} catch (const Problem& problem) {
  if (!stopping_) log::warn("{}: the reconcile will be tried again: {}", index.name(), problem.what());
  mend_again_at_ = store_.clock().now() + retry_interval;
}

Differences IndexTender::compare(const ConfiguredSink& index, Seq horizon, bool repair) try {
  const Lock one_at_a_time(comparing_);
  return compare_index(store_, index, {horizon, repair, stopping_});
} catch (const Problem& problem) {
  throw Problem(problem.code, index.fit_to_keep(problem.what()), problem.hint);
}

}  // namespace outboxd
