#pragma once

#include <functional>
#include <string>

#include "base/sqlite.hpp"
#include "store/folder.hpp"

namespace outboxd {

/// A SQLite file that is still being made, readable only by its owner. It is removed unless it gets its name.
class DraftFile {
 public:
  /// It lies beside `name` until then.
  explicit DraftFile(std::string name);
  DraftFile(const DraftFile&) = delete;
  ~DraftFile();

  const std::string& path() const { return path_; }
  /// Replaces any file of that name. It survives power loss once this returns.
  void give_name();
  /// In the same folder.
  void give_name(std::string other) {
    name_ = std::move(other);
    give_name();
  }

  /// Removes the drafts that a killed process left, of every name that starts with `prefix`.
  static void remove_leftovers(const std::string& prefix);

 private:
  std::string name_;
  std::string path_;
};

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

/// The folder that holds `path`.
std::string folder_of(const std::string& path);

}  // namespace outboxd
