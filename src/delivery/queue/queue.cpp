#include "delivery/queue/queue.hpp"

#include <algorithm>

namespace outboxd {
namespace {

constexpr std::int64_t written_out_per_step = 256;

}  // namespace

Queue::Queue(const std::string& path, rocksdb::Env* env) : tables_(path, env) {
  for (const auto& [id, account] : tables_.accounts()) open_backlog({id});
}

bool Queue::continues(const ProgressSave& saved, Seq last_seq) const {
  const QueueMeta& meta = tables_.meta();
  return saved.token != 0 && (saved.token == meta.token_saved || saved.token == meta.token_offered) &&
         meta.reached <= last_seq;
}

void Queue::verify(const ProgressSave& saved) {
  tables_.verify();
  const auto is_behind = [&](const Progress& progress) {
    const auto found = tables_.accounts().find(progress.destination);
    // A destination that was made since the last save may have no account yet, and has then been owed nothing.
    if (found == tables_.accounts().end()) return progress.frontier <= tables_.cursor();
    return found->second.tally.resume < progress.frontier || found->second.tally.delivered < progress.delivered;
  };
  std::int64_t journaled = saved.journal_through;
  tables_.keys().scan(key::journal(journaled + 1), key::journal(tables_.meta().journal_last + 1),
                      [&](std::string_view /*key*/, std::string_view /*value*/) { return ++journaled != 0; });
  if (std::ranges::any_of(saved.progress, is_behind) || journaled != tables_.meta().journal_last) {
    throw QueueFailure(code::storage_error, "The queue is behind the progress that the database has saved", true);
  }
}

void Queue::begin_after(const ProgressSave& saved) {
  tables_.change_meta().journal_last = journal_saved_ = saved.journal_through;
}

Backlog& Queue::open_backlog(const Progress& start) {
  Account& account = tables_.open_account(start.destination, {.resume = start.frontier, .delivered = start.delivered});
  return backlogs_.try_emplace(start.destination, tables_, start.destination, account).first->second;
}

std::vector<DestinationId> Queue::destinations() const {
  std::vector<DestinationId> ids;
  ids.reserve(backlogs_.size());
  for (const auto& [id, backlog] : backlogs_) ids.push_back(id);
  return ids;
}

void Queue::drop_backlog(DestinationId destination) {
  backlogs_.erase(destination);
  tables_.drop_destination(destination);
}

std::vector<Change> Queue::read_journal() {
  std::vector<Change> changes;
  tables_.commit_then_read().scan(key::journal(journal_saved_ + 1), key::journal(tables_.meta().journal_last + 1),
                                  [&](std::string_view /*key*/, std::string_view value) {
                                    changes.push_back(decode<Change>(value));
                                    return true;
                                  });
  return changes;
}

bool Queue::has_unwritten() const {
  return std::ranges::any_of(tables_.accounts(), [](const auto& each) { return !each.second.unwritten.empty(); });
}

ProgressSave Queue::prepare_save(std::int64_t token) {
  ProgressSave save{.token = token};
  for (auto& [id, backlog] : backlogs_) save.progress.push_back(backlog.prepare_save());
  tables_.change_meta().token_offered = token;
  save.journal_through = tables_.meta().journal_last;
  save.changes = read_journal();
  tables_.set_unsaved(false);
  cursor_saved_ = cursor();
  return save;
}

void Queue::finish_save(const ProgressSave& save) {
  KeyStore& keys = tables_.commit_then_read();
  keys.scan(key::journal(journal_saved_ + 1), key::journal(save.journal_through + 1),
            [&](std::string_view key, std::string_view /*value*/) {
              keys.erase_once_put(key);
              return true;
            });
  journal_saved_ = save.journal_through;
  tables_.change_meta().token_saved = save.token;
  commit();
}

void Queue::write_out_lingering() {
  // Many lanes that are stuck come due together, and must not hold up one that flows.
  std::int64_t room = written_out_per_step;
  for (auto& [id, backlog] : backlogs_) {
    const std::int64_t count = backlog.owed().unwritten().count();
    if (!backlog.owed().has_lingered() || (room <= 0 && count < written_out_per_step)) continue;
    backlog.write_out();
    room -= count;
  }
}

}  // namespace outboxd
