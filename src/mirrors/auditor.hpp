#pragma once

#include <atomic>
#include <memory>

#include "base/mutex.hpp"
#include "delivery/lane/state.hpp"
#include "delivery/steering.hpp"
#include "delivery/view.hpp"
#include "mirrors/comparison.hpp"

namespace outboxd {

class Dispatcher;

/// Keeps one mirror whole: *audits* it, which is asking whether it is suspect, and mends it when it needs that. Its
/// calls wait for the mirror, so nothing that another destination needs may wait for them. Callable from any thread.
class MirrorAuditor {
 public:
  /// Once `stopping` is true, a comparison gives up.
  MirrorAuditor(Store& store, Dispatcher& dispatcher, const std::atomic<bool>& stopping)
      : store_(store), dispatcher_(dispatcher), view_(dispatcher), steering_(dispatcher), stopping_(stopping) {}

  /// Whether `run_once` has anything to do.
  bool is_due(const LaneState& mirror) const { return is_audit_due(mirror) || is_mending_due(mirror); }
  void run_once(const LaneState& mirror);
  void audit(const LaneState& mirror) EXCLUDES(audited_mutex_);
  /// One runs at a time. It notes how many lost records are left, for the alert.
  Differences compare(const LaneState& mirror, Seq horizon, bool repair, LostRecords lost, MirrorFeed* feed = nullptr)
      EXCLUDES(comparing_);
  /// In place of that, for a mirror that cannot be listed. Empty, having sent nothing, if the mirror may hold lost
  /// records, and they are to be kept.
  std::optional<std::int64_t> resend(const LaneState& mirror, LostRecords lost) EXCLUDES(comparing_);

 private:
  bool is_audit_due(const LaneState& mirror) const;
  /// The destination was changed since its last audit.
  bool is_changed(const LaneState& mirror) const EXCLUDES(audited_mutex_);
  bool is_mending_due(const LaneState& mirror) const;
  void mend(const LaneState& mirror);

  Store& store_;
  Dispatcher& dispatcher_;
  DeliveryView view_;
  LaneSteering steering_;
  const std::atomic<bool>& stopping_;
  Mutex comparing_;
  mutable Mutex audited_mutex_;
  std::weak_ptr<const ConfiguredSink> audited_ GUARDED_BY(audited_mutex_);
  std::atomic<Instant> audit_due_{};
  std::atomic<int> recoveries_audited_ = 0;
  std::atomic<Instant> mend_again_at_{};
};

}  // namespace outboxd
