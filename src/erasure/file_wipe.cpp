#include "erasure/file_wipe.hpp"

#include "delivery/dispatcher.hpp"
#include "delivery/progress_saver.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {

FileWipe::FileWipe(Store& store, Dispatcher& dispatcher, ProgressSaver& saver, std::vector<const LocalCopies*> copies,
                   ErasedSubjects subjects)
    : store_(store),
      dispatcher_(dispatcher),
      saver_(saver),
      copies_(std::move(copies)),
      subjects_(std::move(subjects)) {}

FileWipe::~FileWipe() {
  if (stage_ == Stage::database) store_.writer().before_checkpoint(nullptr);
}

WipeStep FileWipe::step() {
  switch (stage_) {
    case Stage::stale_entries:
      if (!stale_entries_.remove_some(store_, subjects_)) stage_ = Stage::orphans;
      break;
    case Stage::orphans:
      if (!forget_orphaned_attempts()) stage_ = Stage::queue;
      break;
    case Stage::queue:
      saver_.save();
      // RocksDB keeps what was deleted or overwritten in its log and its tables until then.
      dispatcher_.pin_queue()->compact();
      store_.writer().before_checkpoint([this](Database& database) { note_log(database); });
      stage_ = Stage::database;
      break;
    case Stage::database: return wipe_database();
    case Stage::copies: return purge_copies();
  }
  return WipeStep::more;
}

// A power cut just after pruning leaves the pruned events' attempts, and nothing says any more whose they were.
bool FileWipe::forget_orphaned_attempts() {
  const Seq removed_through{read_counter(*store_.readers().for_worker(), "removed_through")};
  std::vector<Seq> entries = dispatcher_.with_queue([&](Lanes& /*lanes*/, Queue& queue) {
    return queue.attempts().entries_between(orphans_from_, next(removed_through));
  });
  if (entries.empty()) return false;
  orphans_from_ = next(entries.back());
  std::erase_if(entries, [&](Seq seq) { return has_entry(*store_.readers().for_worker(), seq); });
  dispatcher_.with_queue([&](Lanes& /*lanes*/, Queue& queue) { queue.attempts().forget(entries); });
  return true;
}

void FileWipe::note_log(Database& database) {
  try {
    pages_.note_log(database);
  } catch (const Problem&) {
    // Which pages were written is not known, so the wipe starts over.
    pages_ = {};
  }
}

WipeStep FileWipe::wipe_database() {
  WipeStep result = WipeStep::more;
  store_.writer().take_over([&](Database& database) { result = pages_.step(database); });
  if (result != WipeStep::done) return result;
  store_.writer().before_checkpoint(nullptr);
  stage_ = Stage::copies;
  return WipeStep::more;
}

WipeStep FileWipe::purge_copies() {
  if (copies_.empty()) return WipeStep::done;
  if (!purge_) purge_ = copies_.back()->begin_purge(store_.lineage());
  if (const WipeStep result = purge_->step(); result != WipeStep::done) return result;
  purge_.reset();
  copies_.pop_back();
  return WipeStep::more;
}

}  // namespace outboxd
