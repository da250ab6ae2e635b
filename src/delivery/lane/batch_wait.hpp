#pragma once

#include <cstdint>
#include <optional>

#include "delivery/lane/batch.hpp"

namespace outboxd {

/// Lets a batch fill until its oldest delivery has waited the sink's `batch_wait`, and its `batch_gap` has passed. The
/// deliveries stay in the backlog meanwhile, and are assembled again only when enough have come. `waiting` counts all
/// that are owed and not in flight.
///
/// The gap is for a trickle. What is left over after a full batch leaves as soon as no more comes.
class BatchWait {
 public:
  void configure(const SinkShape& shape);
  Filling filling() const { return {wait_ + gap_, batch_size_}; }

  /// Until when a batch that was left to fill need not be looked at, if there is one.
  std::optional<Instant> lasts_until(std::int64_t waiting, Instant now) const;
  /// True if it is plain without assembling a batch that it would be put back.
  bool keeps_unseen(const Backlog& backlog, std::int64_t waiting, Instant now);
  /// True if the batch should be put back to fill. At `next_due` a retry could take it along.
  bool keeps(const Batch& batch, std::int64_t waiting, Instant next_due, Instant now);
  /// For a lane with no free slot: until when the deliveries would be waiting even if it had one.
  std::optional<Instant> excuses_until(std::int64_t waiting, Instant now) const;

  void note_arrival(Instant at) { last_arrival_ = at; }
  /// Other deliveries may have come free.
  void look_again() { until_ = {}; }
  /// What is owed by now waits no longer.
  void flush(Instant now);

 private:
  Instant gap_ends() const;

  Duration wait_{};
  Duration gap_{};
  /// When the batches with room so far would all have left, had each kept its gap.
  Instant gaps_end_;
  std::int64_t batch_size_ = 1;
  std::int64_t batch_bytes_ = 0;
  /// For the oldest delivery of the batch that was left to fill.
  Instant wait_ends_;
  /// It is looked at by then in any case.
  Instant until_;
  Instant last_arrival_;
  bool follows_full_ = false;
  std::int64_t enough_ = 0;
  Instant last_sent_at_;
  std::optional<Instant> flushed_at_;
};

}  // namespace outboxd
