#include "maintenance/retention.hpp"

#include <algorithm>

#include "store/outbox.hpp"
#include "store/writes.hpp"

namespace outboxd {
namespace {

constexpr int step_entries_max = 2000;
constexpr std::int64_t step_bytes_max = 8 * mib;
/// Unused pages up to this much are left for new events, which is cheaper than moving others into them.
constexpr std::int64_t slack_bytes = 8 * mib;
constexpr std::int64_t log_bytes_when_tight = mib;

}  // namespace

bool Retention::run_once() {
  const Instant now = dispatcher_.store().clock().now();
  const bool tight = dispatcher_.store().disk().is_tight();
  const bool more_keys = expire_idempotency_keys(now);
  const bool more_events = prune_events(now, tight);
  return give_back(tight) || more_keys || more_events;
}

bool Retention::prune_events(Instant now, bool tight) {
  Store& store = dispatcher_.store();
  Seq cursor{};
  dispatcher_.inspect([&](const Lanes& /*lanes*/, Queue* queue) {
    if (queue != nullptr && !dispatcher_.trouble()) cursor = queue->cursor();
  });
  std::int64_t excess = store.writer().events_bytes() - settings_.events_bytes;
  const auto is_due = [&](Instant at) { return tight || excess > 0 || at < now - settings_.events_age; };
  const auto oldest_at = time_of_entry_after(*store.readers().for_worker(), position_);
  std::vector<PruneCandidate> candidates;
  if (oldest_at && is_due(*oldest_at)) {
    candidates = prune_candidates(*store.readers().for_worker(), position_, cursor, step_entries_max);
  }

  std::vector<Seq> free;
  for (const PruneCandidate& candidate : candidates) {
    if (!candidate.pinned) free.push_back(candidate.seq);
  }
  drop_owed(free);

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
    // In the commit that saves the progress which shows them settled.
    dispatcher_.save([&](Transaction& transaction) { chosen = prune_entries(transaction, chosen); });
    passed_over_ -= std::ssize(chosen);
    dispatcher_.change([&](Lanes& /*lanes*/, Queue& queue) { queue.forget_attempts(chosen); });
    pruned_bytes_since_compaction_ += bytes;
  }
  if (bytes >= step_bytes_max || (std::ssize(candidates) == step_entries_max && position_ == candidates.back().seq)) {
    return true;
  }

  // What was passed over is looked at again the less often the more there is of it.
  if (passed_over_ > 0 && now >= sweep_began_ + Duration(passed_over_ / (tight ? 100 : 10))) {
    position_ = {};
    passed_over_ = 0;
    sweep_began_ = now;
  }
  return false;
}

void Retention::drop_owed(std::vector<Seq>& seqs) {
  if (seqs.empty()) return;
  std::vector<Seq> owed_seqs;
  dispatcher_.change([&](Lanes& lanes, Queue& queue) {
    // A queue that was reopened meanwhile has gone back, and does not know yet what the entries past its cursor owe.
    std::erase_if(seqs, [&](Seq seq) { return seq > queue.cursor(); });
    for (const auto& lane : lanes) {
      if (seqs.empty()) return;
      lane->backlog()->scan(seqs.front(), [&](const Owed& owed) {
        owed_seqs.push_back(owed.seq);
        return owed.seq < seqs.back();
      });
      std::erase_if(seqs, [&](Seq seq) { return std::ranges::binary_search(owed_seqs, seq); });
      owed_seqs.clear();
    }
  });
}

bool Retention::expire_idempotency_keys(Instant now) {
  Store& store = dispatcher_.store();
  const Instant cutoff = now - settings_.idempotency_age;
  if (!has_keys_before(*store.readers().for_worker(), cutoff)) return false;
  store.writer().write([&](Transaction& transaction) { expire_keys(transaction, cutoff); });
  return has_keys_before(*store.readers().for_worker(), cutoff);
}

bool Retention::give_back(bool tight) {
  Store& store = dispatcher_.store();
  const std::int64_t unused = unused_bytes(*store.readers().for_worker());
  const bool vacuum = unused > (tight ? 0 : std::min(slack_bytes, settings_.events_bytes / 4));
  const bool shrink = tight && (vacuum || file_bytes(store.folder().database() + "-wal") > log_bytes_when_tight);
  if (vacuum || shrink) {
    store.writer().write([&](Transaction& transaction) {
      give_space_back(transaction);
      // The file only shrinks at a checkpoint.
      if (shrink || unused_bytes(transaction.database()) <= slack_bytes) transaction.shrink_log_afterwards();
    });
  }
  if (!vacuum && pruned_bytes_since_compaction_ > std::max(mib, store.writer().events_bytes())) {
    pruned_bytes_since_compaction_ = 0;
    dispatcher_.compact_queue();
  }
  return vacuum;
}

}  // namespace outboxd
