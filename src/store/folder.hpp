#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace outboxd {

/// Where things lie in a data folder.
struct DataFolder {
  std::string path;

  std::string database() const { return path + "/outboxd.db"; }
  std::string queue() const { return path + "/queue"; }
  std::string search() const { return path + "/search.db"; }
};

/// The path from the folder to `path`, if that lies in it. Links are not followed.
std::optional<std::string> path_within(const DataFolder& folder, const std::string& path);

/// The right to write in a data folder. It ends with its holder, however that dies.
class FolderLock {
 public:
  /// Makes the folder if need be. Empty if another process holds the lock.
  static std::optional<FolderLock> try_take(const DataFolder& folder);
  /// Throws a `Problem` that says so if another process holds it.
  static FolderLock take(const DataFolder& folder);

 private:
  explicit FolderLock(Descriptor folder) : folder_(std::move(folder)) {}

  Descriptor folder_;
};

}  // namespace outboxd
