#include "mirrors/auditor.hpp"

#include "base/log.hpp"
#include "delivery/mirror_feed.hpp"
#include "mirrors/losses.hpp"
#include "mirrors/resending.hpp"
#include "mirrors/witness.hpp"
#include "model/lost_note.hpp"
#include "model/mirror.hpp"

namespace outboxd {
namespace {

constexpr Duration audit_interval = 10s;
constexpr Duration retry_interval = 5s;

bool can_list(const LaneState& mirror) { return mirror.target->sink->mirror()->can_list(); }

void note_lost(const LaneState& mirror, const std::optional<std::string>& count) {
  if (mirror.notes->get(lost_note) != count)
    count ? mirror.notes->set(lost_note, *count) : mirror.notes->erase(lost_note);
}

/// With nothing owed no probe goes out, so only an audit can tell that the mirror is back. One that cannot be listed
/// need not be reached.
bool may_be_reached(const LaneState& mirror) {
  return !can_list(mirror) || mirror.is_flowing() || (mirror.paused.empty() && mirror.tally.pending == 0);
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
  if (can_list(mirror)) return;
  consult_witness(store_);
  resend_for_new_filter(store_, mirror.destination(), stopping_);
} catch (const Problem& problem) {
  log::debug("{}: the mirror cannot be checked: {}", mirror.name(), mirror.target->fit_to_keep(problem.what()));
}

void MirrorAuditor::mend(const LaneState& mirror) try {
  mirror.target->sink->mirror()->clear_suspicion();
  if (can_list(mirror)) {
    MirrorFeed feed(store_, dispatcher_, mirror.target);
    const Differences found = compare(mirror, store_.writer().last_seq(), true, LostRecords::keep,
                                      MirrorFeed::suits(mirror) ? &feed : nullptr);
    log::info("{}: reconciled; {} missing, {} stale and {} extra documents are being mended", mirror.name(),
              found.missing, found.stale, found.extra);
  } else if (const auto count = resend(mirror, LostRecords::keep)) {
    log::info("{}: reconciled; {} records are being sent again", mirror.name(), *count);
  }
  steering_.finish_reconcile(*mirror.target, mirror.reconcile_need);
} catch (const Problem& problem) {
  if (!stopping_) log::warn("{}: the reconcile will be tried again: {}", mirror.name(), problem.what());
  mend_again_at_ = store_.clock().now() + retry_interval;
}

Differences MirrorAuditor::compare(const LaneState& mirror, Seq horizon, bool repair, LostRecords lost,
                                   MirrorFeed* feed) try {
  const Lock one_at_a_time(comparing_);
  const Differences found = compare_mirror(store_, *mirror.target, {horizon, repair, stopping_, feed, lost});
  const std::int64_t left = lost == LostRecords::remove ? 0 : found.lost - found.adopted;
  note_lost(mirror, left > 0 ? std::optional(std::to_string(left)) : std::nullopt);
  return found;
} catch (const Problem& problem) {
  throw Problem(problem.code, mirror.target->fit_to_keep(problem.what()), problem.hint);
}

std::optional<std::int64_t> MirrorAuditor::resend(const LaneState& mirror, LostRecords lost) {
  const Lock one_at_a_time(comparing_);
  const bool has_losses = may_have_losses(store_, mirror.id());
  if (has_losses && lost == LostRecords::keep) {
    note_lost(mirror, lost_uncounted);
    return std::nullopt;
  }
  const std::int64_t count = resend_records(store_, mirror.destination(), lost == LostRecords::remove, stopping_);
  if (has_losses) give_up_losses(store_, mirror.id());
  note_lost(mirror, std::nullopt);
  return count;
}

}  // namespace outboxd
