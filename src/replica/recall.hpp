#pragma once

#include <optional>
#include <string>

#include "backup/past.hpp"
#include "replica/restore.hpp"

namespace outboxd {

struct RecallRequest {
  /// Of the database that is being restored.
  std::string lineage;
  /// Where that came from this replica: what leads up to it is not read again.
  std::optional<RestoredMoment> restored;
  Connections connections;
};

/// What every branch of that lineage knows, up to its last object. An object that is not sound is passed over, and the
/// result is then not whole. Throws an `ObjectFault` if the replica cannot be had.
Past recall_past(ObjectStore& objects, const KeyRing& keys, const RecallRequest& request);

}  // namespace outboxd
