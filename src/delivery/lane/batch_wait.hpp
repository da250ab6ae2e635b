#pragma once

#include <cstdint>
#include <optional>

#include "delivery/lane/batch.hpp"

namespace outboxd {

/// Lets a batch fill until its oldest delivery has waited the sink's `batch_wait`, and its `batch_gap` has passed. The
/// deliveries stay in the backlog meanwhile, and are assembled again only when enough have come. `waiting` counts all
/// that are owed and not in flight.
class BatchWait {
 public:
  void configure(const SinkShape& shape);

  /// Until when a batch that was left to fill need not be looked at, if there is one.
  std::optional<Instant> lasts_until(std::int64_t waiting, Instant now) const;
  /// True if the batch should be put back to fill. At `next_due` a retry could take it along.
  bool keeps(const Batch& batch, std::int64_t waiting, Instant next_due, Instant now);
  /// For a lane with no free slot: until when the deliveries would be waiting even if it had one.
  std::optional<Instant> excuses_until(std::int64_t waiting, Instant now) const;

  /// Other deliveries may have come free.
  void look_again() { until_ = {}; }
  /// What is owed by now waits no longer.
  void flush(Instant now);

 private:
  Duration wait_{};
  Duration gap_{};
  /// When the batches with room so far would all have left, had each kept its gap.
  Instant gaps_end_;
  std::int64_t batch_size_ = 1;
  Instant until_;
  std::int64_t enough_ = 0;
  Instant last_sent_at_;
  std::optional<Instant> flushed_at_;
};

}  // namespace outboxd
