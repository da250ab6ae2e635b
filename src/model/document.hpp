#pragma once

#include <optional>

#include "model/record.hpp"

namespace outboxd {

/// What a mirror should hold for one record, as of the moment it was read. A batch has at most one for each record.
///
/// A mirror that keeps versions, and is no search index, leaves alone what it holds unless `replaces` says otherwise.
/// That counts as delivered.
struct Document {
  RecordKey key;
  /// The record's version. For a removal: no less than each version that it removes, and less than any later one.
  Seq seq{};
  /// Empty where the record is deleted or no longer matches the filter: it leaves the mirror.
  std::optional<JsonText> data;
  /// With `data`, but not for a search index.
  WallTime created_at;
  WallTime updated_at;
  /// Only for a kind that `hears_of_erasures`: the seq of the record's latest erasure, which takes all that is older.
  /// It comes again with each later document of the record, also with `data` if the record was made anew.
  std::optional<Seq> erased_at;
  /// Versions up to this one give way even to an older one: an operator gave up what the box lost in a restore. It is
  /// the same throughout a batch.
  Seq overrules{};

  bool replaces(Seq held) const { return held <= seq || held <= overrules; }
};

}  // namespace outboxd
