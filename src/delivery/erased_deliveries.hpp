// An erasure's work on the queue and the lanes. The dispatcher does it under its lock, a bounded amount at a time.
#pragma once

#include <span>
#include <unordered_set>

#include "delivery/lanes.hpp"
#include "model/erased.hpp"

namespace outboxd {

/// Gives up the entries' deliveries, in flight or not, but for those to a mirror, which carry no old data. Notes the
/// errors that they met, and takes those out of what the lanes remember.
void give_up_erased(const Lanes& lanes, Queue& queue, std::span<const Seq> entries, ErasedErrors& errors);

/// Takes what destinations replied out of the entries' attempts. A batch gets one reply for all that it carried, so it
/// is taken out of the attempts that shared a request with one of them too.
class ReplyWipe {
 public:
  /// `entries` is in order, and outlives this.
  explicit ReplyWipe(std::span<const Seq> entries) : entries_(entries) {}

  /// Returns true if more is left.
  bool step(const Lanes& lanes, Queue& queue);

 private:
  /// The entries' own attempts come last, since only they lead to the others after a kill.
  enum class Stage { noting_batches, wiping_batches, wiping_own };

  /// Returns true if more entries are left.
  bool visit_own(Queue& queue, const AttemptLog::Revise& visit);
  bool shared_a_request(DestinationId destination, const Attempt& attempt) const;

  std::span<const Seq> entries_;
  Stage stage_ = Stage::noting_batches;
  std::size_t done_ = 0;
  Seq reached_{};
  /// A hash of each request that may have carried others.
  std::unordered_set<std::size_t> batches_;
};

}  // namespace outboxd
