#include "delivery/retention.hpp"

#include <algorithm>
#include <utility>

#include "delivery/dispatcher.hpp"
#include "delivery/progress_saver.hpp"
#include "store/tables/idempotency_keys.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t step_entries_min = 2000;
constexpr std::int64_t step_entries_max = 32'000;
constexpr std::int64_t step_bytes_max = 8 * mib;
/// Unused pages up to this much are left for new events, which is cheaper than moving others into them.
constexpr std::int64_t slack_bytes = 8 * mib;
constexpr std::int64_t log_bytes_when_tight = mib;

}  // namespace

bool Retention::run_once() {
  const BoxClock::Reading time = store_.clock().read();
  const bool tight = store_.disk().is_tight();
  const bool more_keys = expire_idempotency_keys(time);
  const bool more_events = prune_events(time, tight);
  return give_back(tight) || more_keys || more_events;
}

bool Retention::prune_events(const BoxClock::Reading& time, bool tight) {
  const Seq cursor = view_.cursor_unless_troubled().value_or(Seq{});
  const RetentionSettings settings = settings_.get();
  std::int64_t excess = store_.writer().events_bytes() - settings.events_bytes;
  const Instant cutoff = time.cutoff(settings.events_age);
  const auto is_due = [&](Instant at) { return tight || excess > 0 || at < cutoff; };
  // A step gets one turn of the writer however many transactions get theirs, so it grows with what they have added.
  const Seq last_seq = store_.writer().last_seq();
  const std::int64_t added = number(last_seq) - number(std::exchange(last_seq_at_step_, last_seq).value_or(last_seq));
  const auto step_entries = static_cast<int>(std::clamp(2 * added, step_entries_min, step_entries_max));
  const auto oldest_at = time_of_entry_after(*store_.readers().for_worker(), position_);
  std::vector<PruneCandidate> candidates;
  if (oldest_at && is_due(*oldest_at)) {
    candidates = prune_candidates(*store_.readers().for_worker(), position_, cursor, step_entries);
  }

  std::vector<Seq> free;
  for (const PruneCandidate& candidate : candidates) {
    if (!candidate.pinned) free.push_back(candidate.seq);
  }
  if (!free.empty()) free = view_.settled_among(std::move(free));

  std::vector<Seq> chosen;
  std::int64_t bytes = 0;
  for (const PruneCandidate& candidate : candidates) {
    if (!is_due(candidate.at) || bytes >= step_bytes_max) break;
    position_ = candidate.seq;
    if (std::ranges::binary_search(free, candidate.seq)) {
      chosen.push_back(candidate.seq);
      excess -= candidate.bytes;
      bytes += candidate.bytes;
    } else {
      ++passed_over_;
    }
  }
  if (!chosen.empty()) {
    // Passed over, for all that are not pruned after all.
    passed_over_ += std::ssize(chosen);
    // They were chosen by their times and sizes.
    if (!are_sound_entries(*store_.readers().for_worker(), chosen)) chosen.clear();
    // In the commit that saves the progress which shows them settled.
    saver_.save([&](Transaction& transaction) { chosen = prune_entries(transaction, chosen); });
    passed_over_ -= std::ssize(chosen);
    dispatcher_.with_queue([&](Lanes& /*lanes*/, Queue& queue) { queue.attempts().forget(chosen); });
    pruned_bytes_since_compaction_ += bytes;
  }
  if (bytes >= step_bytes_max || (std::ssize(candidates) == step_entries && position_ == candidates.back().seq)) {
    return true;
  }

  // What was passed over is looked at again the less often the more there is of it.
  if (passed_over_ > 0 && time.now >= sweep_began_ + Duration(passed_over_ / (tight ? 100 : 10))) {
    position_ = {};
    passed_over_ = 0;
    sweep_began_ = time.now;
  }
  return false;
}

bool Retention::expire_idempotency_keys(const BoxClock::Reading& time) {
  const Instant cutoff = time.cutoff(settings_.get().idempotency_age);
  if (!has_keys_before(*store_.readers().for_worker(), cutoff)) return false;
  store_.writer().write([&](Transaction& transaction) { expire_keys(transaction, cutoff); });
  return has_keys_before(*store_.readers().for_worker(), cutoff);
}

bool Retention::give_back(bool tight) {
  const std::int64_t unused = unused_bytes(*store_.readers().for_worker());
  const bool vacuum = unused > (tight ? 0 : std::min(slack_bytes, settings_.get().events_bytes / 4));
  const bool shrink = tight && (vacuum || file_bytes(store_.folder().database() + "-wal") > log_bytes_when_tight);
  if (vacuum || shrink) {
    store_.writer().write([&](Transaction& transaction) {
      give_space_back(transaction);
      // The file only shrinks at a checkpoint.
      if (shrink || unused_bytes(transaction.database()) <= slack_bytes) transaction.shrink_log_afterwards();
    });
  }
  if (!vacuum && pruned_bytes_since_compaction_ > std::max(mib, store_.writer().events_bytes())) {
    pruned_bytes_since_compaction_ = 0;
    dispatcher_.pin_queue()->compact();
  }
  return vacuum;
}

}  // namespace outboxd
