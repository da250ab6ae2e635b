#include "delivery/queue_keeper.hpp"

#include <algorithm>

#include "base/expect.hpp"
#include "base/log.hpp"
#include "base/units.hpp"

namespace outboxd {
namespace {

constexpr Duration backoff_first = 2s;
constexpr Duration backoff_max = 1min;
/// While something waits, box time is saved this often, so that power cuts cannot keep its turn from coming.
constexpr Duration clock_save_interval = 1min;
/// While all that is new is deliveries in memory, a save would say nothing, and one will follow when they end.
constexpr Duration empty_save_interval = 5s;

}  // namespace

const std::shared_ptr<Queue>& QueueKeeper::pin() const {
  if (!queue_) throw Problem(trouble_.value());
  return queue_;
}

void QueueKeeper::open(std::shared_ptr<Queue> queue) {
  expect(!queue_ && !failed_, "one queue is open at a time");
  queue_ = std::move(queue);
  damaged_ = false;
  try_again_now();
}

void QueueKeeper::close(const Problem& problem, bool damaged) {
  last_cursor_ = cursor();
  if (queue_) failed_ = std::exchange(queue_, nullptr);
  damaged_ = damaged_ || damaged;
  note_trouble(problem);
}

std::shared_ptr<Queue> QueueKeeper::take_failed() {
  return failed_.use_count() == 1 ? std::exchange(failed_, nullptr) : nullptr;
}

void QueueKeeper::note_trouble(const Problem& problem) {
  trouble_ = problem;
  backoff_ = std::clamp(2 * backoff_, backoff_first, backoff_max);
  try_again_at_ = clock_.now() + backoff_;
  log::error("Deliveries are stopped, and will be tried again in {}: {}", format_duration(backoff_), problem.what());
}

void QueueKeeper::await_rebuild(Seq last) {
  last_cursor_ = last;
  trouble_ = Problem(code::overloaded, "The queue is being rebuilt from the database", "Try again shortly.");
}

bool QueueKeeper::is_save_due(bool owes) const {
  if (!queue_) return false;
  if (trouble_) return clock_.now() >= try_again_at_;
  const Duration since = clock_.now() - saved_at_;
  if (queue_->has_unsaved() || (owes && since >= clock_save_interval)) return true;
  return queue_->has_moved_since_save() && (since >= empty_save_interval || !queue_->has_unwritten());
}

void QueueKeeper::note_saved() {
  saved_at_ = clock_.now();
  backoff_ = {};
  if (trouble_) log::info("Progress is being saved again, and deliveries resume");
  trouble_.reset();
}

}  // namespace outboxd
