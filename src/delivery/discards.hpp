// Giving up owed deliveries. The dispatcher does it under its lock, a bounded number at a time.
#pragma once

#include <optional>
#include <vector>

#include "delivery/lane/lane.hpp"

namespace outboxd {

/// Returns how many of the entries were owed.
std::int64_t discard_entries(Lane& lane, Queue& queue, const std::vector<Seq>& entries, bool dry_run);

/// Gives up all that a lane owes up to some entry. The lane stays suspended from the first step to the last.
class SpanDiscard {
 public:
  SpanDiscard(Seq last, bool dry_run) : last_(last), dry_run_(dry_run) {}

  /// Returns true if more is left.
  bool step(Lane& lane, Queue& queue);
  std::int64_t count() const { return count_; }

 private:
  Seq last_;
  bool dry_run_;
  std::optional<Seq> first_;
  Seq next_{};
  std::int64_t count_ = 0;
};

}  // namespace outboxd
