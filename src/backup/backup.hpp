#pragma once

#include <functional>
#include <string>

#include "sqlite/database.hpp"
#include "sqlite/draft_file.hpp"
#include "store/folder.hpp"

namespace outboxd {

struct BackupRules {
  /// The disk that holds this folder is kept clear of its floor.
  DataFolder folder;
  std::int64_t floor_bytes = 0;
  /// Asked often. Once it is true, the backup ends with a `Problem`.
  std::function<bool()> is_cancelled;
  /// Takes what can be read of damaged data, instead of refusing.
  bool allows_damage = false;
  WallTime now;
};

/// Fills `draft` with one moment of `source`, and verifies it. It blocks no writer. Returns what is damaged in the
/// data, or empty. Throws a `Problem` if there is no room, and `data_damaged` for damage that is not allowed.
std::string write_backup(Database& source, const DraftFile& draft, const BackupRules& rules);

/// Says how to back up in spite of `damage`.
Problem backup_refusal(const std::string& damage);

}  // namespace outboxd
