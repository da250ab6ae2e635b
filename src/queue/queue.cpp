#include "queue/queue.hpp"

#include <algorithm>

namespace outboxd {
namespace {

constexpr int first_tries_kept = 100;
constexpr int latest_tries_kept = 20;
constexpr std::int64_t written_out_per_step = 256;

DestinationId after(DestinationId destination) { return DestinationId{static_cast<std::int64_t>(destination) + 1}; }

}  // namespace

Queue::Queue(const std::string& path, rocksdb::Env* env) : keys_(path, env) {
  if (const auto stored = keys_.get(key::meta)) meta_ = decode<QueueMeta>(*stored);
  if (meta_.format != queue_format) throw QueueFailure(code::storage_error, "The queue has another format", true);
  cursor_ = meta_.cursor;
  reached_before_ = meta_.reached;
  keys_.scan("s", "t", [&](std::string_view key, std::string_view value) {
    const DestinationId destination{key::number_from_end(key)};
    backlogs_[destination] = std::make_unique<Backlog>(*this, destination, decode<Tally>(value));
    return true;
  });
}

Queue::~Queue() = default;

bool Queue::continues(const Checkpoint& saved, Seq last_seq) {
  const bool same_history =
      saved.token != 0 && (saved.token == meta_.token_saved || saved.token == meta_.token_offered);
  if (!same_history || meta_.reached > last_seq) return false;
  this->saved(saved);
  return true;
}

void Queue::set_cursor(Seq cursor) {
  cursor_ = cursor;
  has_unsaved_ = true;
}

Backlog& Queue::open_backlog(const Progress& start) {
  auto& backlog = backlogs_[start.destination];
  if (!backlog) {
    backlog = std::make_unique<Backlog>(*this, start.destination,
                                        Tally{.resume = start.frontier, .delivered = start.delivered});
  }
  return *backlog;
}

std::vector<DestinationId> Queue::destinations() const {
  std::vector<DestinationId> ids;
  ids.reserve(backlogs_.size());
  for (const auto& [id, backlog] : backlogs_) ids.push_back(id);
  return ids;
}

void Queue::drop_backlog(DestinationId destination) {
  backlogs_.erase(destination);
  for (const char table : key::destination_tables) {
    writer().erase_range(key::start(table, destination), key::start(table, after(destination)));
  }
}

void Queue::journal(const Change& change) {
  writer().put(key::journal(++meta_.journal_last), encode(change));
  meta_changed_ = true;
}

std::vector<Change> Queue::unsaved_changes() {
  std::vector<Change> changes;
  reader().scan(key::journal(journal_saved_ + 1), key::journal(meta_.journal_last + 1),
                [&](std::string_view /*key*/, std::string_view value) {
                  changes.push_back(decode<Change>(value));
                  return true;
                });
  return changes;
}

Checkpoint Queue::checkpoint(std::int64_t token) {
  Checkpoint checkpoint{.token = token};
  for (const auto& [id, backlog] : backlogs_) checkpoint.progress.push_back(backlog->checkpoint());
  meta_.token_offered = token;
  meta_changed_ = true;
  checkpoint.journal_through = meta_.journal_last;
  checkpoint.changes = unsaved_changes();
  has_unsaved_ = false;
  return checkpoint;
}

void Queue::saved(const Checkpoint& checkpoint) {
  reader().scan(key::journal(journal_saved_ + 1), key::journal(checkpoint.journal_through + 1),
                [&](std::string_view key, std::string_view /*value*/) {
                  keys_.erase_once_put(key);
                  return true;
                });
  journal_saved_ = checkpoint.journal_through;
  meta_.token_saved = checkpoint.token;
  meta_changed_ = true;
  commit();
}

void Queue::record_attempt(Seq entry, DestinationId destination, int number, const Attempt& attempt) {
  const int slot = number < first_tries_kept ? number : first_tries_kept + number % latest_tries_kept;
  keys_.put(key::attempt(entry, destination, slot), encode(attempt));
}

std::vector<Attempt> Queue::attempts(Seq entry, DestinationId destination) {
  std::vector<Attempt> attempts;
  reader().scan(key::attempt(entry, destination, 0), key::attempt(entry, after(destination), 0),
                [&](std::string_view /*key*/, std::string_view value) {
                  attempts.push_back(decode<Attempt>(value));
                  return true;
                });
  if (attempts.size() > first_tries_kept) {
    std::ranges::stable_sort(attempts.begin() + first_tries_kept, attempts.end(), {}, &Attempt::at);
  }
  return attempts;
}

void Queue::forget_attempts(const std::vector<Seq>& entries) {
  if (entries.empty()) return;
  reader().scan(key::attempt(entries.front(), {}, 0), key::attempt(next(entries.back()), {}, 0),
                [&](std::string_view key, std::string_view /*value*/) {
                  if (std::ranges::binary_search(entries, Seq{key::number_from_end(key, 2)})) keys_.erase(key);
                  return true;
                });
}

void Queue::write_out_lingering() {
  // Many lanes that are stuck come due together, and must not hold up one that flows.
  std::int64_t room = written_out_per_step;
  for (const auto& [id, backlog] : backlogs_) {
    const std::int64_t count = backlog->unwritten_.count();
    if (!backlog->should_write_out(cursor_) || (room <= 0 && count < written_out_per_step)) continue;
    backlog->write_out();
    room -= count;
  }
}

void Queue::commit() {
  if (!std::exchange(meta_changed_, false) && !keys_.has_uncommitted()) return;
  meta_.cursor = cursor_;
  meta_.reached = std::max(cursor_, reached_before_);
  for (const auto& [id, backlog] : backlogs_) {
    if (!backlog->unwritten_.empty()) meta_.cursor = std::min(meta_.cursor, previous(backlog->unwritten_.oldest().seq));
    if (std::exchange(backlog->tally_changed_, false)) keys_.put(key::start('s', id), encode(backlog->written_tally()));
  }
  keys_.put(key::meta, encode(meta_));
  keys_.commit();
}

KeyStore& Queue::reader() {
  commit();
  return keys_;
}

KeyStore& Queue::writer() {
  has_unsaved_ = true;
  return keys_;
}

}  // namespace outboxd
