// How the queue is opened, rebuilt when it does not fit the database, and closed when it fails.
#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "delivery/dispatcher.hpp"
#include "delivery/relay.hpp"
#include "store/progress.hpp"

namespace outboxd {
namespace {

constexpr Duration trouble_backoff_first = 2s;
constexpr Duration trouble_backoff_max = 1min;

}  // namespace

void Dispatcher::try_again_now() {
  const auto held = lock();
  try_again_at_ = {};
  bell().ring();
}

void Dispatcher::compact_queue() {
  std::shared_ptr<Queue> queue;
  change([&](Lanes& /*lanes*/, Queue& /*open*/) { queue = queue_; });
  queue->compact();
}

void Dispatcher::open_queue() {
  // Someone is still compacting the one that failed.
  if (!closed_queue_.expired()) {
    try_again_at_ = store().clock().now() + trouble_backoff_first;
    return;
  }
  try {
    Checkpoint saved;
    {
      const auto database = store().readers().for_worker();
      saved = load_checkpoint(*database);
      for (const auto& [id, count] : count_dead_letters(*database)) lanes_.find(id)->dead_saved = count;
    }
    if (must_rebuild_ || !adopt_queue(saved)) rebuild(saved);
    take_up_journal();
    queue_->commit();
    must_rebuild_ = false;
    ever_opened_ = true;
    // Lanes resume once a save has shown that outcomes can be kept.
    try_again_at_ = {};
  } catch (const QueueFailure& failure) {
    must_rebuild_ = must_rebuild_ || failure.damaged;
    close_queue(failure);
  } catch (const Problem& problem) {
    close_queue(problem);
  }
}

bool Dispatcher::adopt_queue(const Checkpoint& saved) {
  if (!path_exists(store().folder().queue())) return false;
  try {
    queue_ = std::make_shared<Queue>(store().folder().queue(), settings_.queue_env);
    if (!queue_->continues(saved, store().writer().last_seq())) return false;
  } catch (const QueueFailure& failure) {
    if (!failure.damaged) throw;
    log::warn("{}", failure.what());
    return false;
  }
  attach_lanes(saved);
  return true;
}

void Dispatcher::rebuild(const Checkpoint& saved) {
  // A command that makes the database before the first start leaves an empty queue, which a backup never has.
  const bool never_served =
      saved.token == 0 && store().writer().last_seq() == Seq{} && path_exists(store().folder().queue());
  const bool lost_history = !(store().is_new() || never_served) || ever_opened_;
  if (lost_history) log::warn("The queue is missing, damaged or from another history: rebuilding it from the database");
  must_rebuild_ = true;
  queue_.reset();
  remove_path(store().folder().queue());
  queue_ = std::make_shared<Queue>(store().folder().queue(), settings_.queue_env);
  queue_->begin_after(saved);
  attach_lanes(saved);
  rebuild_queue(services_, *queue_, lanes_, saved);
  if (!lost_history) return;
  store().writer().skip_seqs();
  for (const auto& lane : lanes_) {
    if (lane->destination().traits().is_index) lane->ask_for_reconcile();
  }
}

void Dispatcher::attach_lanes(const Checkpoint& saved) {
  for (const DestinationId id : queue_->destinations()) {
    if (lanes_.find(id) == nullptr) queue_->drop_backlog(id);
  }
  for (const Progress& progress : saved.progress) lanes_.find(progress.destination)->attach(*queue_, progress);
}

void Dispatcher::take_up_journal() {
  std::set<Lane*> renoted;
  for (const auto& lane : lanes_) lane->dead_unsaved = 0;
  for (const Change& change : queue_->unsaved_changes()) {
    Lane* lane = lanes_.find(change.destination);
    if (lane == nullptr) continue;
    if (std::holds_alternative<DeadLetter>(change.what)) ++lane->dead_unsaved;
    if (const auto* note = std::get_if<NoteChange>(&change.what); note != nullptr && !ever_opened_) {
      lane->notes()->restore(note->key, note->value);
      renoted.insert(lane);
    }
  }
  for (Lane* lane : renoted) lane->reread_notes();
  if (!ever_opened_) return;
  // Memory is ahead of a queue that failed.
  for (const auto& lane : lanes_) {
    for (auto& [key, value] : lane->notes()->with_prefix("")) {
      queue_->journal({lane->id(), NoteChange{key, std::move(value)}});
    }
  }
}

void Dispatcher::close_queue(const Problem& problem) {
  last_cursor_ = cursor();
  for (const auto& lane : lanes_) lane->detach();
  if (queue_) closed_queue_ = std::exchange(queue_, nullptr);
  if (problem.is(code::disk_full)) store().disk().release_ballast();
  note_trouble(problem);
}

void Dispatcher::note_trouble(const Problem& problem) {
  trouble_ = problem;
  trouble_backoff_ = std::clamp(2 * trouble_backoff_, trouble_backoff_first, trouble_backoff_max);
  try_again_at_ = store().clock().now() + trouble_backoff_;
  log::error("Deliveries are stopped, and will be tried again in {}: {}", format_duration(trouble_backoff_),
             problem.what());
  bell().ring();
}

}  // namespace outboxd
