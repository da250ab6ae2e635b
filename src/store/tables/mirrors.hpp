#pragma once

#include <string>
#include <vector>

#include "model/filter.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// What the box remembers of a mirror that is no search index.
struct MirrorPast {
  /// Nothing that the box lost up to here is to be kept in the mirror.
  Seq overruled_through{};
  /// The mirror held versions of another history, so one up to here need not be of this one.
  Seq foreign_through{};
  /// Every pattern that its `collections` has had before a change.
  std::vector<std::string> former_collections;
  /// For one that cannot be listed: the filters whose records may still be there. The first ended at `changed_after`.
  std::vector<Filter> former_filters;
  Seq changed_after{};
  /// The last seq when it was made, or got its present address.
  Seq begun_at{};

  bool once_took(std::string_view collection) const;
};

/// Empty where there is none.
MirrorPast load_mirror_past(Database& database, DestinationId mirror);
/// Does nothing once the destination is deleted.
void save_mirror_past(Database& database, DestinationId mirror, const MirrorPast& past);

}  // namespace outboxd
