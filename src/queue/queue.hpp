#pragma once

#include <map>
#include <memory>
#include <vector>

#include "queue/backlog.hpp"
#include "queue/format.hpp"
#include "queue/key_store.hpp"

namespace outboxd {

/// The working queue: every destination's backlog, the relay's cursor, attempt history, and a journal of what SQLite
/// has yet to be told. One thread at a time, but for `sync` and `compact`.
///
/// Writes gather until `commit` or the next read. So a method reads first and writes after, and any gap between two
/// calls is a state that a crash may leave. After a `QueueFailure` the object must be dropped.
class Queue {
 public:
  Queue(const std::string& path, rocksdb::Env* env);
  ~Queue();

  /// Whether this queue is at or past the given save, in the same history. If so, takes that save as done.
  bool continues(const Checkpoint& saved, Seq last_seq);

  /// For a new queue: numbers its journal on from the given save.
  void begin_after(const Checkpoint& saved) { meta_.journal_last = journal_saved_ = saved.journal_through; }

  /// Every entry up to here is fanned out.
  Seq cursor() const { return cursor_; }
  void set_cursor(Seq cursor);

  /// Makes an empty backlog from `start` if the destination has none.
  Backlog& open_backlog(const Progress& start);
  std::vector<DestinationId> destinations() const;
  void drop_backlog(DestinationId destination);

  void journal(const Change& change);
  std::vector<Change> unsaved_changes();
  bool has_unsaved() const { return has_unsaved_; }

  /// Commits, and describes the state reached. Sync the queue, commit the result to SQLite, then call `saved`.
  Checkpoint checkpoint(std::int64_t token);
  void saved(const Checkpoint& checkpoint);

  /// `number` counts the delivery's tries from zero. The first hundred and the latest twenty are kept.
  void record_attempt(Seq entry, DestinationId destination, int number, const Attempt& attempt);
  std::vector<Attempt> attempts(Seq entry, DestinationId destination);
  /// `entries` is in order.
  void forget_attempts(const std::vector<Seq>& entries);

  /// Writes some of the deliveries that have lingered in memory. Call it once a step.
  void write_out_lingering();
  void commit();
  void sync() { keys_.sync(); }
  void compact() { keys_.compact(); }
  std::int64_t bytes_on_disk() const { return keys_.bytes_on_disk(); }

 private:
  friend class Backlog;

  /// The store, with everything committed.
  KeyStore& reader();
  /// The store, for a write that SQLite must hear of.
  KeyStore& writer();

  /// Whether the relay had passed the entry before this queue was opened.
  bool is_fanned_out_again(Seq seq) const { return seq <= reached_before_; }

  KeyStore keys_;
  QueueMeta meta_;
  Seq cursor_{};
  Seq reached_before_{};
  bool meta_changed_ = false;
  bool has_unsaved_ = true;
  std::int64_t journal_saved_ = 0;
  std::map<DestinationId, std::unique_ptr<Backlog>> backlogs_;
};

}  // namespace outboxd
