#pragma once

#include <map>
#include <string>
#include <vector>

#include "delivery/actions/trace.hpp"
#include "store/tables/dead_letters.hpp"

namespace outboxd {

/// For one redrive: which letters would overwrite a later version of their record, at a destination that replaces
/// records. A letter's own mark is not enough, since that version may still be owed, or have arrived before the letter
/// was made. It reads the outbox once.
class LaterVersions {
 public:
  LaterVersions(Store& store, const DeliveryView& view, Tracer& tracer);

  /// False if no destination replaces records, so that no letter need be added.
  bool is_needed() const { return !intakes_.empty(); }
  /// Call it for each letter of the redrive, in order, before anything else.
  void add(const StoredDeadLetter& letter);
  /// Finds the later versions, and asks how they fared. Not within a transaction.
  void read();
  /// Takes those that were written since for owed.
  void read_on(Database& database);
  bool would_overwrite(const StoredDeadLetter& letter) const;

 private:
  /// One record at one destination.
  struct Versions {
    /// Of the letters: the oldest event, and the newest with its letter's id.
    Seq oldest = seq_max;
    std::pair<Seq, std::int64_t> newest{};
    /// The newest that is known to have arrived or to be owed.
    Seq overtaking{};
  };
  using ByDestination = std::map<DestinationId, Versions>;

  void judge(const std::string& subject, const std::vector<Seq>& retained);
  /// The seq of the record's last change if that has been pruned and was for the destination; otherwise zero.
  Seq pruned_last_change(const std::string& subject, const std::vector<Seq>& retained, const Intake& intake,
                         Seq letter);

  Store& store_;
  Tracer& tracer_;
  /// Those that replace records.
  std::map<DestinationId, std::shared_ptr<const Intake>> intakes_;
  std::map<std::string, ByDestination, std::less<>> subjects_;
  Seq reached_ = seq_max;
};

}  // namespace outboxd
