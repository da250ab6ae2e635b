#pragma once

#include <set>
#include <vector>

#include "delivery/queue/tables.hpp"

namespace outboxd {

/// The tries of each delivery: the first hundred and the latest twenty. No save carries them.
///
/// It is also the one place for what destinations replied. Attempts, lanes and the status refer to a reply by its id.
class AttemptLog {
 public:
  explicit AttemptLog(Tables& tables) : tables_(tables) {}

  /// `number` counts the delivery's tries from zero.
  void record(Seq entry, DestinationId destination, int number, const Attempt& attempt);
  std::vector<Attempt> list(Seq entry, DestinationId destination) const;
  /// With the replies that are kept with them. `entries` is in order.
  void forget(const std::vector<Seq>& entries);

  void keep_reply(DestinationId destination, ReplyId id, const KeptReply& reply);
  /// Empty once it has been pruned, or lost with the queue.
  std::optional<KeptReply> find_reply(DestinationId destination, ReplyId id) const;
  /// Takes the words out of the replies to requests that carried any of the subjects. It reads a few thousand from the
  /// entry `from` on, and returns the entry to go on from, which is `seq_max` at the end.
  Seq erase_replies(Seq from, const std::set<SubjectMark>& subjects);

 private:
  Tables& tables_;
};

}  // namespace outboxd
