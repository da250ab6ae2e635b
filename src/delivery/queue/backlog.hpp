#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "delivery/queue/head_rows.hpp"
#include "delivery/queue/owed_rows.hpp"

namespace outboxd {

/// A group that is being worked on, and so is in memory.
struct Claim {
  Head head;
  /// The deliveries in hand, in order. The first is the head's.
  std::deque<Owed> run;
  /// False while it waits its turn among the ready.
  bool taken = true;
};

/// Hands out what one destination is owed, in order for each group, in memory that does not grow with it.
///
/// A frontier moves through the deliveries by age. One whose group is free becomes the group's head; one whose group
/// has a head is passed over, and is found by group when its turn comes. A head is filed in the queue only if it must
/// wait, or a save finds it overtaken. So a straggler with a million followers costs one row.
class Backlog {
 public:
  Backlog(Tables& tables, DestinationId destination, Account& account);

  const Tally& tally() const { return account_.tally; }
  const OwedRows& owed() const { return owed_; }

  /// The group of an entry that is in no order.
  static std::string own_group(Seq seq);
  /// The group in which deliveries that need no delay overtake those of `group` that do.
  static std::string express_group(const std::string& group);
  /// Some delivery of such a group, if there is one.
  std::optional<Owed> find_express() const;

  /// Adds deliveries in order; adding one again changes nothing. With `coalesce`, one is left out if its group already
  /// owes another that has not been taken. Returns how many were.
  std::int64_t add(std::vector<Owed> added, bool coalesce);
  /// Also for documents that reached a mirror past the queue.
  void count_delivered(std::int64_t count);
  void set_filling(Filling filling) { owed_.set_filling(filling); }
  void write_out() { owed_.write_out(); }
  void end_delays(const std::function<bool(const Owed&)>& is_over, std::size_t count) {
    owed_.end_delays(is_over, count);
  }
  /// For a rebuild: files a head that SQLite saved.
  void restore(const Head& head);
  /// Describes the backlog whole, by a frontier and heads. The saved frontier stays before the claims that nothing has
  /// overtaken, so that those need not be filed.
  Progress prepare_save();

  // Each `take` gives null if there is no such group. A claim ends with `put_back`, `park` or `finish`.

  /// A group that was put back, or whose last head just ended.
  Claim* take_ready();
  /// The group of the oldest delivery that nothing has been tried for. May give up early: see `has_fresh`.
  Claim* take_fresh();
  /// The waiting group that is due first, if that is by `time`.
  Claim* take_due(Instant time);
  /// A waiting group that has not been tried since the last `wake`, due or not. May give up early: see `is_waking`.
  Claim* take_woken();
  /// The waiting group whose head has been held longest, if that is since `time` or earlier.
  Claim* take_held(Instant time);
  Claim* take_group(const std::string& group);
  /// The group of the newest delivery that is not delayed.
  Claim* take_newest();

  bool has_ready() const { return !ready_.empty(); }
  bool has_fresh() const { return frontier_ <= tally().newest && frontier_ < owed_.gate(); }
  /// No waiting group is due earlier.
  Instant next_due() const { return waiting_ == 0 ? never : is_waking() ? Instant() : due_from_.first; }

  /// Adds up to `count` of the group's followers to its run.
  void extend(Claim& claim, std::size_t count);
  /// The head is owed no more, and the next in the run takes its place.
  void end_head(Claim& claim, bool delivered);
  /// Untried, and first in line.
  void put_back(Claim& claim);
  /// Waits on disk until `claim.head.due`.
  void park(Claim& claim);
  /// Untried, it waits until then for an entry of another group.
  void postpone(Claim& claim, Seq behind, Instant until);
  /// The whole run has ended.
  void finish(Claim& claim);

  /// Ends the head unsent, and the claim with it.
  void drop(Claim& claim, Drop why);
  /// It must not be in the run of a group that is taken. The caller journals why.
  void discard(const Owed& owed);
  /// The same, with the reason journaled.
  void give_up(const Owed& owed, Drop why);
  /// Ends the wait of every head whose last try left under a lower number, also of one that is parked later.
  void wake(std::int64_t number);
  bool is_waking() const { return waking_from_.has_value(); }
  /// When its wait ends.
  Instant due_of(const Head& head) const { return is_waking() && head.wake < wake_ ? Instant() : head.due; }
  std::optional<Instant> oldest_held_since() const;

  std::optional<Owed> first_of(const std::string& group) const;
  std::optional<Owed> write_out_and_find_last_about(const std::string& subject, Seq below) {
    return owed_.write_out_and_find_last_about(subject, below);
  }
  std::optional<Head> head_of(const std::string& group) const;
  /// Null unless the group is in memory.
  const Claim* claim_of(const std::string& group) const;

 private:
  /// A claim, with what only the backlog needs to know of it.
  struct Slot : Claim {
    /// Its head as it is filed, if it is.
    std::optional<Head> filed;
    bool changed = true;
    bool may_have_followers = false;
  };

  static Slot& taken_slot(Claim& claim);
  bool has_ended_already(const Owed& owed) const;
  bool can_coalesce(const Owed& owed);
  void refill_fresh();
  /// A group's followers lie before this.
  Seq followers_below(const Claim& claim) const;
  std::optional<Head> waiting_head(const std::string& group) const;
  Slot& claim(Owed first);
  Claim* claim_filed(const Head& head);
  void remove(const Owed& owed);
  void file(Slot& slot);
  void release(Slot& slot);

  Tables& tables_;
  DestinationId destination_;
  Account& account_;
  OwedRows owed_;
  HeadRows heads_;

  Seq frontier_;
  /// No later delivery has ended behind the frontier.
  Seq ended_through_;
  /// The deliveries next past the frontier, and whether they are all of them.
  std::deque<Owed> fresh_;
  bool fresh_is_whole_;
  std::unordered_map<std::string, Slot> claims_;
  std::deque<Claim*> ready_;
  /// Filed heads that are not claimed.
  std::int64_t waiting_;
  /// Seeking to the start of the range would walk over every tombstone in it.
  HeadRows::Turn due_from_;
  mutable HeadRows::Turn held_from_;
  std::int64_t wake_ = 0;
  /// How far `take_woken` has come through the waiting heads. Waking rewrites none of them, so it costs nothing itself.
  std::optional<HeadRows::Turn> waking_from_;
};

}  // namespace outboxd
