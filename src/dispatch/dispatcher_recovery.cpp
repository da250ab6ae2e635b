// How the queue and SQLite are kept in step: saving one to the other, and opening or rebuilding the queue.
#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "dispatch/dispatcher.hpp"
#include "dispatch/relay.hpp"
#include "store/progress.hpp"

namespace outboxd {
namespace {

constexpr Duration trouble_backoff_first = 2s;
constexpr Duration trouble_backoff_max = 1min;
/// While something waits, box time is saved this often, so that power cuts cannot keep its turn from coming.
constexpr Duration clock_save_interval = 1min;

/// Keeps only the last word on each group's head and each note.
void drop_superseded(std::vector<Change>& changes) {
  std::set<std::tuple<DestinationId, bool, std::string>> seen;
  const auto is_superseded = [&](const Change& change) {
    if (const auto* head = std::get_if<Head>(&change.what))
      return !seen.emplace(change.destination, true, head->group).second;
    if (const auto* gone = std::get_if<Released>(&change.what))
      return !seen.emplace(change.destination, true, gone->group).second;
    if (const auto* note = std::get_if<NoteChange>(&change.what))
      return !seen.emplace(change.destination, false, note->key).second;
    return false;
  };
  changes.erase(changes.begin(), std::remove_if(changes.rbegin(), changes.rend(), is_superseded).base());
}

}  // namespace

void Dispatcher::save(const Writer::Work& also) {
  const std::lock_guard saving(save_mutex_);
  std::shared_ptr<Queue> queue;
  Checkpoint checkpoint;
  inspect([&](const Lanes& lanes, Queue* open) {
    if (open == nullptr) throw Problem(trouble_.value());
    for (const auto& lane : lanes) lane->journal_notes();
    checkpoint = open->checkpoint(static_cast<std::int64_t>(random().next() | 1));
    queue = queue_;
  });

  std::map<DestinationId, std::int64_t> dead_letters;
  try {
    drop_superseded(checkpoint.changes);
    queue->sync();
    store().writer().write([&](Transaction& transaction) {
      save_checkpoint(transaction.database(), checkpoint);
      if (also) also(transaction);
      dead_letters = count_dead_letters(transaction.database());
    });
  } catch (const QueueFailure& failure) {
    const auto held = lock();
    close_queue(failure);
    throw;
  } catch (const Problem& problem) {
    const auto held = lock();
    note_trouble(problem);
    throw;
  }
  inspect([&](const Lanes& /*lanes*/, Queue* /*open*/) { finish_save(checkpoint, dead_letters); });
}

void Dispatcher::finish_save(const Checkpoint& checkpoint, const std::map<DestinationId, std::int64_t>& dead_letters) {
  for (const Change& change : checkpoint.changes) {
    Lane* lane = std::holds_alternative<DeadLetter>(change.what) ? lanes_.find(change.destination) : nullptr;
    if (lane != nullptr) --lane->dead_unsaved;
  }
  for (const auto& lane : lanes_) {
    if (dead_letters.contains(lane->id())) lane->dead_saved = dead_letters.at(lane->id());
  }
  if (!queue_) return;
  queue_->saved(checkpoint);
  saved_at_ = store().clock().now();
  trouble_backoff_ = {};
  if (!trouble_) return;
  log::info("Progress is being saved again, and deliveries resume");
  trouble_.reset();
  bell().ring();
}

void Dispatcher::save_when_due() try {
  {
    const auto held = lock();
    const Instant now = store().clock().now();
    const bool waits = std::ranges::any_of(lanes_, [](const auto& lane) { return lane->tally().pending > 0; });
    if (!queue_ || (trouble_ && now < try_again_at_)) return;
    for (const auto& lane : lanes_) lane->journal_notes();
    if (!trouble_ && !queue_->has_unsaved() && !(waits && now >= saved_at_ + clock_save_interval)) return;
  }
  save();
} catch (const Problem&) {
  // Noted as trouble already.
}

void Dispatcher::save_dead_letters() {
  bool due = false;
  inspect([&](const Lanes& lanes, Queue* /*queue*/) {
    due = !trouble_ && std::ranges::any_of(lanes, [](const auto& lane) { return lane->dead_unsaved > 0; });
  });
  if (due) save();
}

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
    for (auto& [key, value] : lane->notes()->with_prefix(""))
      queue_->journal({lane->id(), NoteChange{key, std::move(value)}});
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
