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
  auto [queue, progress] = dispatcher_.locked([&](Dispatcher::Guarded& guarded) {
    const auto& pin = guarded.keeper.pin();
    guarded.lanes.journal_notes();
    return std::pair(pin, pin->prepare_save(static_cast<std::int64_t>(random_.next() | 1)));
  });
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
    dispatcher_.note_failed_save(problem);
    throw;
  }
  last_token_ = progress.token;
  dispatcher_.locked([&, &progress = progress](Dispatcher::Guarded& guarded) {
    guarded.lanes.finish_save(progress, dead_letters);
    if (!guarded.keeper.is_open()) return;
    guarded.keeper.queue().finish_save(progress);
    if (guarded.keeper.trouble()) dispatcher_.bell().ring();
    guarded.keeper.note_saved();
  });
}

void ProgressSaver::save_when_due() try {
  const bool is_due = dispatcher_.locked([](Dispatcher::Guarded& guarded) {
    if (guarded.keeper.is_open()) guarded.lanes.journal_notes();
    const auto owes = [](const auto& lane) { return lane->tally().due() > 0; };
    return guarded.keeper.is_save_due(std::ranges::any_of(guarded.lanes, owes));
  });
  if (is_due) save();
} catch (const Problem&) {
  // Noted as trouble already.
}

void ProgressSaver::hold_saves(const std::function<void(std::optional<std::int64_t> token)>& work) {
  const Lock lock(mutex_);
  work(last_token_);
  last_token_.reset();
}

void ProgressSaver::save_dead_letters() {
  const bool some_are_unsaved = dispatcher_.locked([](Dispatcher::Guarded& guarded) {
    const auto has_unsaved = [](const auto& lane) { return lane->dead_letters_unsaved() > 0; };
    return !guarded.keeper.trouble() && std::ranges::any_of(guarded.lanes, has_unsaved);
  });
  if (some_are_unsaved) save();
}

}  // namespace outboxd
