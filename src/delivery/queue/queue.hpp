// The working queue, in RocksDB. Its words:
//   group     deliveries that must stay in order, such as those of one subject
//   head      the first delivery that a group still owes; it is *filed* when it has a row
//   frontier  every older delivery has ended, or waits behind a head
//   gate      the frontier stops here while deliveries are *delayed*; they end their delays in order
//   express   a group that passes the gate, by having a head from the start
//   claim     a group that is in memory because it is being worked on
//   journal   the changes that SQLite is told at the next *save*
#pragma once

#include <map>
#include <vector>

#include "delivery/queue/attempt_log.hpp"
#include "delivery/queue/backlog.hpp"

namespace outboxd {

/// Every destination's backlog, the relay's cursor, the attempts, and the journal. One thread at a time, but for `sync`
/// and `compact`. After a `QueueFailure` the object must be dropped.
class Queue {
 public:
  Queue(const std::string& path, rocksdb::Env* env);

  /// Whether this queue is at or past the given save, and shares its past.
  bool continues(const ProgressSave& saved, Seq last_seq) const;
  /// For a queue that continues the save, before anything else: throws a `QueueFailure` if it has lost some of its
  /// rows.
  void verify(const ProgressSave& saved);
  /// The last entry that the relay had seen.
  Seq reached() const { return tables_.meta().reached; }
  /// For a new queue: numbers its journal on from the given save.
  void begin_after(const ProgressSave& saved);

  /// Every entry up to here is fanned out.
  Seq cursor() const { return tables_.cursor(); }
  void set_cursor(Seq cursor) { tables_.set_cursor(cursor); }

  /// Makes an empty backlog from `start` if the destination has none.
  Backlog& open_backlog(const Progress& start);
  std::vector<DestinationId> destinations() const;
  void drop_backlog(DestinationId destination);

  AttemptLog& attempts() { return attempts_; }

  void journal(const Change& change) { tables_.journal(change); }
  std::vector<Change> read_journal();
  /// A delivery was written or has ended since the last save, or the journal has grown.
  bool has_unsaved() const { return tables_.has_unsaved(); }
  bool has_moved_since_save() const { return cursor() != cursor_saved_; }
  bool has_unwritten() const;

  /// Commits, and describes the state reached. Sync the queue, commit the result to SQLite, then call `finish_save`.
  ProgressSave prepare_save(std::int64_t token);
  void finish_save(const ProgressSave& save);

  /// Writes some of the deliveries that have lingered in memory. Call it once a step.
  void write_out_lingering();
  void commit() { tables_.commit(); }
  void sync() { tables_.keys().sync(); }
  void compact() { tables_.keys().compact(); }
  std::int64_t bytes_on_disk() const { return tables_.keys().bytes_on_disk(); }

 private:
  Tables tables_;
  AttemptLog attempts_{tables_};
  std::int64_t journal_saved_ = 0;
  Seq cursor_saved_{};
  std::map<DestinationId, Backlog> backlogs_;
};

}  // namespace outboxd
