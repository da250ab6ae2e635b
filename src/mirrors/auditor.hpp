#pragma once

#include <atomic>

#include "base/mutex.hpp"
#include "delivery/lane/state.hpp"
#include "mirrors/comparison.hpp"

namespace outboxd {

class Dispatcher;

/// Keeps one index whole: *audits* it, which is asking whether it is suspect, and mends it when it needs that. Its
/// calls wait for the index, so nothing that another destination needs may wait for them. Callable from any thread.
class IndexTender {
 public:
  /// Once `stopping` is true, a comparison gives up.
  IndexTender(Store& store, Dispatcher& dispatcher, const std::atomic<bool>& stopping)
      : store_(store), dispatcher_(dispatcher), stopping_(stopping) {}

  /// Whether `run_once` has anything to do.
  bool is_due(const LaneState& index) const { return is_audit_due(index) || is_mending_due(index); }
  void run_once(const LaneState& index);
  void audit(const LaneState& index);
  /// One runs at a time.
  Differences compare(const ConfiguredSink& index, Seq horizon, bool repair) EXCLUDES(comparing_);

 private:
  bool is_audit_due(const LaneState& index) const;
  bool is_mending_due(const LaneState& index) const;
  void mend(const LaneState& index);

  Store& store_;
  Dispatcher& dispatcher_;
  const std::atomic<bool>& stopping_;
  Mutex comparing_;
  std::atomic<Instant> audit_due_{};
  std::atomic<int> recoveries_audited_ = 0;
  std::atomic<Instant> mend_again_at_{};
};

}  // namespace outboxd
