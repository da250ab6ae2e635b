// How the queue's progress is saved to SQLite.
#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "delivery/dispatcher.hpp"
#include "store/progress.hpp"

namespace outboxd {
namespace {

/// While something waits, box time is saved this often, so that power cuts cannot keep its turn from coming.
constexpr Duration clock_save_interval = 1min;

/// Keeps only the last word on each group's head and each note.
void drop_superseded(std::vector<Change>& changes) {
  std::set<std::tuple<DestinationId, bool, std::string>> seen;
  const auto is_superseded = [&](const Change& change) {
    if (const auto* head = std::get_if<Head>(&change.what)) {
      return !seen.emplace(change.destination, true, head->group).second;
    }
    if (const auto* gone = std::get_if<Released>(&change.what)) {
      return !seen.emplace(change.destination, true, gone->group).second;
    }
    if (const auto* note = std::get_if<NoteChange>(&change.what)) {
      return !seen.emplace(change.destination, false, note->key).second;
    }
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

}  // namespace outboxd
