#include "delivery/lane/batch_wait.hpp"

#include <algorithm>

namespace outboxd {
namespace {

constexpr int burst_batches = 3;
constexpr Duration lull = 100ms;

}  // namespace

void BatchWait::configure(const SinkShape& shape) {
  wait_ = shape.batch_wait;
  gap_ = shape.batch_gap;
  batch_size_ = static_cast<std::int64_t>(shape.batch_size);
  batch_bytes_ = static_cast<std::int64_t>(shape.batch_bytes);
  look_again();
}

Instant BatchWait::gap_ends() const {
  const Instant turn = gaps_end_ - (burst_batches - 1) * gap_;
  return follows_full_ && gap_ > 0ms ? std::min(last_arrival_ + lull, last_sent_at_ + gap_) : turn;
}

std::optional<Instant> BatchWait::lasts_until(std::int64_t waiting, Instant now) const {
  const Instant until = std::min(until_, std::max(wait_ends_, gap_ends()));
  return now < until && waiting < enough_ ? std::optional(until) : std::nullopt;
}

bool BatchWait::keeps_unseen(const Backlog& backlog, std::int64_t waiting, Instant now) {
  const Tally& tally = backlog.tally();
  // What is counted is the size of events, which is about twice that of small records.
  if (gap_ == 0ms || now >= gap_ends() || waiting >= batch_size_ || tally.heads > 0 ||
      tally.pending_bytes >= 2 * batch_bytes_ || backlog.owed().oldest().value().at <= flushed_at_) {
    return false;
  }
  wait_ends_ = {};
  until_ = never;
  const std::int64_t fit = 2 * batch_bytes_ * waiting / std::max<std::int64_t>(tally.pending_bytes, 1);
  enough_ = std::clamp(fit, waiting + 1, batch_size_);
  return true;
}

bool BatchWait::keeps(const Batch& batch, std::int64_t waiting, Instant next_due, Instant now) {
  if (wait_ == 0ms && gap_ == 0ms) return false;
  const Instant oldest = std::ranges::min_element(batch.items, {}, &Batch::Item::at)->at;
  const bool is_retry = std::ranges::any_of(batch.claims, [](const Claim* claim) { return claim->head.tries > 0; });
  wait_ends_ = oldest + wait_;
  const Instant ready = std::max(wait_ends_, gap_ends());
  if (batch.room == 0 || is_retry || ready <= now || oldest <= flushed_at_) {
    if (batch.room > 0 && ready <= now && !follows_full_) gaps_end_ = std::max(gaps_end_, now) + gap_;
    follows_full_ = batch.room == 0;
    last_sent_at_ = now;
    look_again();
    return false;
  }
  until_ = next_due;
  enough_ = waiting + static_cast<std::int64_t>(batch.room);
  return true;
}

std::optional<Instant> BatchWait::excuses_until(std::int64_t waiting, Instant now) const {
  const Instant until = last_sent_at_ + wait_;
  return waiting < batch_size_ && now < until ? std::optional(until) : std::nullopt;
}

void BatchWait::flush(Instant now) {
  flushed_at_ = now;
  look_again();
}

}  // namespace outboxd
