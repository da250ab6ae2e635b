#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "queue/format.hpp"
#include "queue/unwritten.hpp"

namespace outboxd {

class KeyStore;
class Queue;

/// A group that is being worked on, and so is in memory.
struct Claim {
  Head head;
  /// The deliveries in hand, in order. The first is the head's.
  std::deque<Owed> run;
  /// False while it waits its turn among the ready.
  bool taken = true;

 private:
  friend class Backlog;

  /// Where its head is filed, if it is.
  std::optional<std::pair<Instant, Seq>> filed_;
  bool changed_ = true;
  bool may_have_followers_ = false;
};

/// What one destination is owed, in memory that does not grow with it.
///
/// A frontier moves through the deliveries by age. One whose group is free becomes the group's head; one whose group
/// has a head is passed over, and is found by group when its turn comes. A head is filed in the queue only if it must
/// wait or is caught by a checkpoint. So a straggler with a million followers costs one row.
///
/// A new delivery is written only once it has lingered, failed or must be looked up. One that succeeds at once costs no
/// read and one write, its attempt. After a crash the relay goes over the unwritten stretch again, and those attempts
/// tell it what to leave out.
class Backlog {
 public:
  Backlog(Queue& queue, DestinationId destination, const Tally& tally);

  const Tally& tally() const { return tally_; }

  /// The group of an entry that is in no order.
  static std::string own_group(Seq seq);

  /// Adds deliveries in order; adding one again changes nothing. With `coalesce`, one is left out if its group already
  /// owes another that has not been taken. Returns how many were.
  std::int64_t add(std::vector<Owed> added, bool coalesce);
  /// Writes the deliveries that exist in memory alone.
  void write_out();
  /// For a rebuild: files a head that SQLite saved.
  void restore(const Head& head);

  // Each `take` gives null if there is no such group. A claim ends with `put_back`, `park` or `finish`.

  /// A group that was put back, or whose last head just ended.
  Claim* take_ready();
  /// The group of the oldest delivery that nothing has been tried for. May give up early: see `has_fresh`.
  Claim* take_fresh();
  /// The waiting group that is due first, if that is by `time`.
  Claim* take_due(Instant time);
  Claim* take_group(const std::string& group);
  /// The group of the newest delivery.
  Claim* take_newest();

  bool has_fresh() const { return frontier_ <= tally_.newest; }
  /// No waiting group is due earlier.
  Instant next_due() const { return waiting_ > 0 ? due_from_.first : never; }

  /// Adds up to `count` of the group's followers to its run.
  void extend(Claim& claim, std::size_t count);
  /// The head is owed no more, and the next in the run takes its place.
  void end_head(Claim& claim, bool delivered);
  /// Untried, and first in line.
  void put_back(Claim& claim);
  /// Waits on disk until `claim.head.due`.
  void park(Claim& claim);
  /// The whole run has ended.
  void finish(Claim& claim);

  /// Its group must not be taken.
  void discard(const Owed& owed);
  /// Makes up to `count` waiting heads due at `now`. Returns true if more may be left.
  bool end_waits(Instant now, std::size_t count);

  /// Visits what is owed from `from` on, oldest first, until `visit` returns false.
  void scan(Seq from, const std::function<bool(Owed)>& visit);
  std::optional<Owed> find(Seq seq);
  std::optional<Owed> oldest();
  std::optional<Owed> first_of_group(const std::string& group);
  std::optional<Head> head_of(const std::string& group);
  /// Null unless the group is in memory.
  const Claim* claim_of(const std::string& group) const;

 private:
  friend class Queue;

  /// Files every claim, so that frontier and heads describe the backlog whole.
  Progress checkpoint();

  /// The counts as they are stored: without what is unwritten.
  Tally written_tally() const;
  bool should_write_out(Seq cursor) const;
  /// The store, with every delivery in it.
  KeyStore& deliveries();

  bool has_ended_already(const Owed& owed);
  bool is_covered(const Owed& owed);
  void refill_fresh();
  std::optional<Head> filed_head(const std::string& group);
  std::vector<Owed> group_between(const std::string& group, Seq from, Seq below, std::size_t count);
  Claim& claim(Owed first);
  Claim* claim_filed(const Head& head);
  void remove(const Owed& owed);
  void put_head(const Head& head);
  void file(Claim& claim);
  void release(Claim& claim);
  Tally& changing_tally();

  Queue& queue_;
  DestinationId destination_;
  Tally tally_;
  bool tally_changed_ = true;

  Unwritten unwritten_;
  Seq written_through_;
  /// Kept while it is true, since status asks often.
  std::optional<Owed> oldest_written_;

  Seq frontier_;
  /// The deliveries next past the frontier, and whether they are all of them.
  std::deque<Owed> fresh_;
  bool fresh_is_whole_;
  std::unordered_map<std::string, Claim> claims_;
  std::deque<Claim*> ready_;
  /// Filed heads that are not claimed.
  std::int64_t waiting_;
  // Remembered positions: seeking to the start of a range would walk over every tombstone in it.
  std::pair<Instant, Seq> due_from_;
  Seq oldest_from_{};
};

}  // namespace outboxd
