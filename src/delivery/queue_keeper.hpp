#pragma once

#include <memory>
#include <optional>

#include "base/clock.hpp"
#include "delivery/queue/queue.hpp"

namespace outboxd {

/// Holds the queue, and knows why nothing can be sent when that is so: the queue has failed, or progress cannot be
/// saved. Either is tried again after 2 s, doubling to 1 min. Used under the dispatcher's lock.
///
/// Whoever works outside that lock and needs the queue not to be replaced meanwhile holds a *pin*: a copy of `pin()`.
class QueueKeeper {
 public:
  explicit QueueKeeper(const BoxClock& clock) : clock_(clock) {}

  bool is_open() const { return queue_ != nullptr; }
  /// Throws the trouble if the queue is closed.
  Queue& queue() const { return *pin(); }
  const std::shared_ptr<Queue>& pin() const;
  /// The relay's cursor, also while the queue is closed.
  Seq cursor() const { return queue_ ? queue_->cursor() : last_cursor_; }

  /// Lanes resume once a save has shown that outcomes can be kept.
  void open(std::shared_ptr<Queue> queue);
  void close(const Problem& problem, bool damaged);
  bool is_damaged() const { return damaged_; }
  /// The queue that failed, for the caller to destroy outside the lock. Null if there is none, or it is still pinned.
  std::shared_ptr<Queue> take_failed();
  /// No queue can be opened beside it.
  bool holds_failed() const { return failed_ != nullptr; }

  const std::optional<Problem>& trouble() const { return trouble_; }
  void note_trouble(const Problem& problem);
  /// The next try, which is due at once, will take long. Until then it counts as having reached `last`.
  void await_rebuild(Seq last);
  Instant try_again_at() const { return try_again_at_; }
  void try_again_now() { try_again_at_ = {}; }

  /// With `owes`, some lane has a backlog.
  bool is_save_due(bool owes) const;
  /// Ends the trouble.
  void note_saved();

 private:
  const BoxClock& clock_;
  std::shared_ptr<Queue> queue_;
  std::shared_ptr<Queue> failed_;
  bool damaged_ = false;
  Seq last_cursor_{};
  Instant saved_at_;

  std::optional<Problem> trouble_;
  Duration backoff_{};
  Instant try_again_at_;
};

}  // namespace outboxd
