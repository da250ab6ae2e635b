// A record or version is *lost* if a mirror holds it, and the box neither has it nor is known to have replaced it.
#pragma once

#include "model/destination.hpp"
#include "store/store.hpp"
#include "store/tables/mirrors.hpp"

namespace outboxd {

/// Tells what is lost from what is merely out of date, in a mirror that is no search index.
class Losses {
 public:
  /// `highest` is the highest version that the mirror holds. If that lies ahead, the box's seq jumps past it, or the
  /// mirror would take each new write for an old one.
  Losses(Store& store, const Destination& mirror, Seq highest);

  /// For a version in the mirror that is not the record's.
  bool is_lost(const RecordKey& key, Seq held) const;

 private:
  Store& store_;
  MirrorPast past_;
  /// Damage may have taken records without a trace.
  bool is_in_doubt_;
};

/// From now on the mirror's documents take the place of all that is lost so far.
void give_up_losses(Store& store, DestinationId mirror);

/// Whether history may have been lost since the mirror was begun, other than what has been given up.
bool may_have_losses(Store& store, DestinationId mirror);

}  // namespace outboxd
