#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "store/transaction.hpp"

namespace outboxd {

// Nothing here gives an altered event: a damaged one is mended from its record, or else `data_damaged` is thrown.

/// Visits the entries past `after`, oldest first, until `visit` returns false. `visit` must not wait.
void scan_entries(Database& database, Seq after, const std::function<bool(Entry)>& visit);
/// The same, but an entry that is gone without having been removed counts as damage too. The outbox is known to
/// have reached `last`.
void scan_every_entry(Database& database, Seq after, Seq last, const std::function<bool(Entry)>& visit);
/// The first and last seq that must lie between two neighbouring entries, if any must.
std::optional<std::pair<Seq, Seq>> missing_between(Seq before, Seq after, Seq removed_through);
std::optional<Entry> find_entry(Database& database, Seq seq);
bool has_entry(Database& database, Seq seq);

/// The redrives and replays of an event, oldest first.
std::vector<std::pair<DestinationId, Seq>> entries_that_repeat(Database& database, Seq event);

/// The latest snapshot of the record past `after` for each destination that was sent one.
std::vector<Seq> snapshots_of(Database& database, const std::string& subject, Seq after);

/// The first entry made at or after `time` by the calendar.
std::optional<Seq> first_seq_since(Database& database, WallTime time);
std::int64_t count_entries_after(Database& database, Seq after);
std::optional<Instant> time_of_entry_after(Database& database, Seq after);
/// Reports the first that is not.
bool are_sound_entries(Database& database, const std::vector<Seq>& seqs);

/// A stretch of the public feed, which leaves out entries for one destination.
struct FeedQuery {
  /// Both bounds are exclusive.
  Seq after{};
  Seq before = seq_max;
  bool descending = false;
  /// A pattern, in which `*` stands for anything.
  std::optional<std::string> type;
  std::optional<std::string> subject;
  /// Only events about the records of these.
  std::optional<std::vector<std::string>> collections;
  /// Also the snapshots that backfills sent, though each went to one destination.
  bool with_backfills = false;
  /// Updates come with `changed` and `previous`.
  bool shows_change = false;
};

/// Visits matching events until `visit` returns false, and moves the query's bound past what was read. It reads a
/// bounded number of rows, so that no snapshot stays open for long. Returns true if the caller should call again.
/// Throws `history_changed` if `after` is no seq of this history, and `events_pruned` if `must_be_whole` and events
/// past it are gone, of the query's collections if it names any.
bool scan_feed(Database& database, FeedQuery& query, bool must_be_whole,
               const std::function<bool(Seq, std::string_view body)>& visit);

/// No later change of those collections' records has been pruned, whether it was in the feed or not.
Seq last_pruned_change(Database& database, const std::vector<std::string>& collections);

struct PruneCandidate {
  Seq seq{};
  Instant at;
  std::int64_t bytes = 0;
  /// A dead letter or a later entry needs it.
  bool pinned = false;
};

std::vector<PruneCandidate> prune_candidates(Database& database, Seq after, Seq through, int limit);

/// Deletes those of the entries that are not pinned, and returns them. None may be owed by saved progress.
std::vector<Seq> prune_entries(Transaction& transaction, const std::vector<Seq>& seqs);

/// The bytes of the database file that hold nothing.
std::int64_t unused_bytes(Database& database);
/// Gives a bounded number of them back to the file system.
void give_space_back(Transaction& transaction);

}  // namespace outboxd
