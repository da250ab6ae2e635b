#include "delivery/progress_saver.hpp"

#include <algorithm>
#include <set>

#include "delivery/dispatcher.hpp"
#include "store/tables/progress.hpp"

namespace outboxd {
namespace {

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

void ProgressSaver::save(const Writer::Work& also) {
  const Lock lock(mutex_);
  auto [queue, progress] = dispatcher_.begin_save();
  std::map<DestinationId, std::int64_t> dead_letters;
  try {
    drop_superseded(progress.changes);
    queue->sync();
    store_.writer().write([&, &progress = progress](Transaction& transaction) {
      commit_save(transaction.database(), progress);
      if (also) also(transaction);
      dead_letters = count_dead_letters(transaction.database());
    });
  } catch (const Problem& problem) {
    dispatcher_.fail_save(problem);
    throw;
  }
  dispatcher_.finish_save(progress, dead_letters);
}

void ProgressSaver::save_when_due() try {
  if (dispatcher_.journal_and_ask_if_save_is_due()) save();
} catch (const Problem&) {
  // Noted as trouble already.
}

void ProgressSaver::hold_saves(const std::function<void()>& work) {
  const Lock lock(mutex_);
  work();
}

void ProgressSaver::save_dead_letters() {
  if (dispatcher_.has_unsaved_dead_letters()) save();
}

}  // namespace outboxd
