#include "delivery/lane/batch_wait.hpp"

#include <algorithm>

namespace outboxd {
namespace {

constexpr int burst_batches = 10;

}  // namespace

void BatchWait::configure(const SinkShape& shape) {
  wait_ = shape.batch_wait;
  gap_ = shape.batch_gap;
  batch_size_ = static_cast<std::int64_t>(shape.batch_size);
  look_again();
}

std::optional<Instant> BatchWait::lasts_until(std::int64_t waiting, Instant now) const {
  return now < until_ && waiting < enough_ ? std::optional(until_) : std::nullopt;
}

bool BatchWait::keeps(const Batch& batch, std::int64_t waiting, Instant next_due, Instant now) {
  if (wait_ == 0ms && gap_ == 0ms) return false;
  const Instant oldest = std::ranges::min_element(batch.items, {}, &Batch::Item::at)->at;
  const bool is_retry = std::ranges::any_of(batch.claims, [](const Claim* claim) { return claim->head.tries > 0; });
  const Instant ready = std::max(oldest + wait_, gaps_end_ - (burst_batches - 1) * gap_);
  if (batch.room == 0 || is_retry || ready <= now || oldest <= flushed_at_) {
    if (batch.room > 0 && ready <= now) gaps_end_ = std::max(gaps_end_, now) + gap_;
    last_sent_at_ = now;
    look_again();
    return false;
  }
  until_ = std::min(ready, next_due);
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
