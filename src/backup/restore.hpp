#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backup/past.hpp"
#include "base/random.hpp"
#include "sqlite/database.hpp"
#include "store/folder.hpp"

namespace outboxd {

struct RestoreRequest {
  /// A backup file, or a copy of a data folder. It is only read.
  std::string source;
  DataFolder folder;
  /// Moves data that is already in the folder aside, instead of refusing.
  bool force = false;
  WallTime now;
  /// Sees the restored database once it is verified, and may change it or throw.
  std::function<void(Database&)> prepare;
  /// Takes what can be read of a damaged source, instead of refusing.
  bool salvages = false;
  /// For a source that is no file: makes a sound database at the path, or throws. May be null.
  std::function<void(const std::string& path)> fetch;
  /// What the replica knows of that lineage, beyond the source. May be null.
  std::function<Past(const std::string& lineage)> recall;
  /// Leaves the sequences as the source has them, for a source after which no id was given.
  bool keeps_sequences = false;
  /// The box itself may go on elsewhere, so a later restore must not take this folder for its last word.
  bool is_rehearsal = false;
  /// Hands on to the restored database what it needs of the one that it replaces, if that can be read. May be null.
  std::function<void(Database& restored, Database& replaced)> succeed;
  /// Two restores of one source by a calendar that stands still must not go on from the same seq.
  std::uint64_t nonce = system_random().next();
};

struct Restored {
  /// Where the data that was there has gone, if there was any.
  std::optional<std::string> aside;
  /// What was carried over, and what could not be, in sentences.
  std::vector<std::string> remarks;
};

/// Makes the source's database the folder's, with what the folder and the replica know that it must not take back.
/// Throws a `Problem`, with the folder's data untouched, if a server runs in either place or the source is damaged.
/// The queue and the search index are left for the next start to rebuild.
Restored restore(const RestoreRequest& request);

}  // namespace outboxd
