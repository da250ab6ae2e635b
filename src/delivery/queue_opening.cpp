#include "delivery/queue_opening.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "delivery/lane/delay.hpp"
#include "delivery/lane/payloads.hpp"
#include "store/tables/damage.hpp"
#include "store/tables/jumps.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/progress.hpp"
#include "store/tables/sequences.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t heads_per_commit = 500;
/// A rebuild that shows more entries than this to the lanes, counted for each lane, may take over half a second.
constexpr std::int64_t quick_rebuild_max = 50'000;

/// Fills an empty queue with all that the saved progress says is owed.
void fill_from_saved(Store& store, Queue& queue, const Intakes& intakes, const ProgressSave& saved) {
  const Seq last = store.writer().last_seq();
  const auto database = store.readers().for_worker();
  std::map<DestinationId, SavedProgress> rules;
  const auto is_held = [&](DestinationId id, const Head& head) {
    return std::ranges::any_of(intakes, [&](const auto& intake) {
      return intake->destination().id == id && intake->destination().retry.holds(head.attempts);
    });
  };
  Seq first = next(last);
  for (const Progress& progress : saved.progress) {
    first = std::min(first, rules.try_emplace(progress.destination, *database, progress).first->second.first());
    Backlog& backlog = queue.open_backlog(progress);
    scan_heads(*database, progress.destination, [&](Head head) {
      if (is_held(progress.destination, head)) head.held_since = store.clock().now();
      backlog.restore(head);
      if (backlog.tally().heads % heads_per_commit == 0) queue.commit();
    });
  }
  for (queue.set_cursor(previous(first)); queue.cursor() < last; queue.commit()) {
    FanOut stretch = fan_out(*database, intakes, queue.cursor(), last, nullptr);
    for (std::size_t index = 0; index < intakes.size(); ++index) {
      const Destination& destination = intakes[index]->destination();
      std::vector<Owed>& owed = stretch.owed[index];
      std::erase_if(owed, [&](const Owed& each) { return !rules.at(destination.id).owes(each.seq, each.group); });
      Payloads::of(destination).owe(queue.open_backlog({destination.id}), std::move(owed));
    }
    queue.set_cursor(stretch.reached);
    queue.write_out_lingering();
  }
  // Only now that every group is whole can a delivery be taken out of one.
  for (const auto& intake : intakes) {
    Backlog& backlog = queue.open_backlog({intake->destination().id});
    const auto oldest = intake->has_delay() ? backlog.owed().oldest() : std::nullopt;
    for (Seq reached = oldest ? oldest->seq : last; reached < last; queue.commit()) {
      const FanOut stretch = fan_out(*database, {intake}, reached, last, nullptr);
      find_lapsed(backlog, *intake, *database, stretch.changes,
                  [&](const Owed& owed, Drop why) { backlog.give_up(owed, why); });
      reached = stretch.reached;
    }
  }
  // Going over an unwritten stretch after a restart would not know what was left out here.
  for (const Progress& progress : saved.progress) queue.open_backlog(progress).write_out();
}

bool is_quick_to_rebuild(Store& store, const ProgressSave& saved) {
  const auto database = store.readers().for_worker();
  Seq first = seq_max;
  for (const Progress& progress : saved.progress) first = std::min(first, SavedProgress(*database, progress).first());
  std::int64_t work = 0;
  scan_entries(*database, previous(first),
               [&](const Entry& /*entry*/) { return (work += std::ssize(saved.progress)) <= quick_rebuild_max; });
  return work <= quick_rebuild_max;
}

/// Damage to the log of a running box may take the commit that made a destination. No repair brings that back.
void refuse_lost_destinations(Store& store, const Intakes& intakes, const ProgressSave& saved) {
  for (const auto& intake : intakes) {
    const Destination& destination = intake->destination();
    if (std::ranges::count(saved.progress, destination.id, &Progress::destination) > 0) continue;
    if (store.readers().for_worker()->integer("SELECT 1 FROM destinations WHERE id = ?", destination.id)) continue;
    const Damage loss{.detail = "The destination " + destination.name + " is lost, with what it was owed",
                      .lost = true,
                      .found_at = store.clock().wall()};
    store.writer().write([&](Transaction& transaction) {
      Database& database = transaction.database();
      if (!database.integer("SELECT 1 FROM damage WHERE detail = ?", loss.detail)) list_damage(database, loss);
    });
    throw Problem(code::storage_error, loss.detail + ". Restart the server, and make it again");
  }
}

}  // namespace

OpenedQueue QueueOpener::open(const Intakes& intakes, bool damaged, bool in_haste) {
  must_rebuild_ = must_rebuild_ || damaged;
  OpenedQueue opened;
  {
    const auto database = store_.readers().for_worker();
    opened.saved = load_last_save(*database);
    opened.dead_letters = count_dead_letters(*database);
  }
  refuse_lost_destinations(store_, intakes, opened.saved);
  for (const auto& intake : intakes) {
    if (opened.dead_letters.contains(intake->destination().id)) continue;
    const std::string what = "the progress of " + intake->destination().name + " is missing";
    store_.damage_signs().raise(what);
    throw Problem(code::storage_error, "The database is damaged: " + what);
  }
  if (!must_rebuild_) opened.queue = adopt(opened.saved);
  if (!opened.queue) {
    must_rebuild_ = true;
    list_lost_entries();
    // A rebuild would take an event that the database cannot find for one that was pruned.
    if (const auto sign = store_.damage_signs().pending()) {
      throw Problem(code::storage_error, "The database is being checked for damage: " + *sign);
    }
    if (in_haste && !is_quick_to_rebuild(store_, opened.saved)) return opened;
    opened.rebuilt_after_loss = had_queue(opened.saved);
    if (opened.rebuilt_after_loss) {
      log::warn("The queue is missing, damaged or from another lineage: rebuilding it from the database");
    }
    opened.queue = rebuild(intakes, opened.saved);
    if (opened.rebuilt_after_loss) store_.writer().skip_seqs();
  }
  opened.journal = opened.queue->read_journal();
  must_rebuild_ = false;
  ever_opened_ = true;
  return opened;
}

std::shared_ptr<Queue> QueueOpener::adopt(const ProgressSave& saved) try {
  if (!path_exists(store_.folder().queue())) return nullptr;
  auto queue = std::make_shared<Queue>(store_.folder().queue(), env_);
  const Seq last_seq = store_.writer().last_seq();
  if (queue->reached() > last_seq) lost_entries_ = {next(last_seq), queue->reached()};
  if (!queue->continues(saved, last_seq)) return nullptr;
  queue->verify(saved);
  queue->finish_save(saved);
  for (const DestinationId id : queue->destinations()) {
    if (std::ranges::count(saved.progress, id, &Progress::destination) == 0) queue->drop_backlog(id);
  }
  return queue;
} catch (const QueueFailure& failure) {
  if (!failure.damaged) throw;
  log::warn("{}", failure.what());
  return nullptr;
}

std::shared_ptr<Queue> QueueOpener::rebuild(const Intakes& intakes, const ProgressSave& saved) {
  remove_path(store_.folder().queue());
  auto queue = std::make_shared<Queue>(store_.folder().queue(), env_);
  queue->begin_after(saved);
  fill_from_saved(store_, *queue, intakes, saved);
  return queue;
}

void QueueOpener::list_lost_entries() {
  if (!lost_entries_) return;
  Damage damage = lost_events(*lost_entries_, {});
  damage.detail += ", with their writes. The queue had seen them, and the database has not";
  damage.damaged = false;
  damage.found_at = store_.clock().wall();
  log::error("{}", damage.detail);
  // They may lie beyond a jump. The commit below keeps that, before the queue that knows it goes.
  store_.writer().skip_seqs(lost_entries_->second);
  store_.writer().write([&](Transaction& transaction) {
    list_damage(transaction.database(), damage);
    note_lost_history(transaction.database());
    skip_lost_ids(transaction.database());
  });
  lost_entries_.reset();
}

bool QueueOpener::had_queue(const ProgressSave& saved) const {
  // A command that makes the database before the first start leaves an empty queue, which a backup never has.
  const bool never_served =
      saved.token == 0 && store_.writer().last_seq() == Seq{} && path_exists(store_.folder().queue());
  return !(store_.is_new() || never_served) || ever_opened_;
}

}  // namespace outboxd
