#pragma once

#include <map>
#include <string>

#include "base/clock.hpp"
#include "base/random.hpp"
#include "model/event.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

class LatestEntries;

/// The writer's open transaction, and the only way to append to the outbox.
class Transaction {
 public:
  Database& database() { return *database_; }
  /// As it was when the transaction began. It is saved with the commit.
  const BoxClock::Reading& time() const { return time_; }
  Instant now() const { return time_.now; }
  WallTime wall() const { return time_.wall; }
  Random& random() { return *random_; }
  Seq last_seq() const { return last_seq_; }

  Event append(const Fact& fact, std::string_view traceparent = {}, std::optional<DestinationId> target = {});
  /// Owes a retained event to one destination once more.
  void append_again(Seq event, DestinationId target, std::string_view sink_state = {});

  void count_records(const std::string& collection, std::int64_t change);
  /// Of the events, those that an application made.
  void count_writes(std::int64_t count) { writes_made_ += count; }
  /// For each entry that is removed or rewritten.
  void count_pruned(std::int64_t bytes);

  /// Asks for the write-ahead log's space to be given back once this has committed.
  void shrink_log_afterwards() { shrink_log_ = true; }

 private:
  friend class Writer;

  Transaction(Database& database, Random& random, std::string_view source, LatestEntries& latest);

  void start(const BoxClock& clock, Seq seq_floor);
  /// Writes the counters, unless they `may_wait` and the entries tell all that has changed. See `Tail`.
  void settle_counters(bool may_wait);
  void write_counters(bool leaves_room_for_tail);

  Database* database_;
  Random* random_;
  std::string_view source_;
  LatestEntries* latest_;
  BoxClock::Reading time_;
  /// What the database holds, if that is known.
  std::shared_ptr<const Timeline> saved_timeline_;
  Seq last_seq_;
  Seq last_notice_ = last_seq_;
  std::int64_t events_bytes_;
  std::int64_t events_made_ = 0;
  std::int64_t writes_made_ = 0;
  /// What the counters lack. A collection that is named here between commits has a counter.
  std::map<std::string, std::int64_t, std::less<>> uncounted_records_;
  Seq tail_through_{};
  std::int64_t tail_bytes_ = 0;
  WallTime last_event_time_;
  /// The records made, less the events that say so.
  std::int64_t untold_records_ = 0;
  bool fits_in_tail_ = true;
  bool removes_records_ = false;
  bool alters_entries_ = false;
  bool shrink_log_ = false;
};

}  // namespace outboxd
