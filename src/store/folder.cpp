#include "store/folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

namespace outboxd {

std::optional<std::string> path_within(const DataFolder& folder, const std::string& path) {
  const auto whole = [](const std::string& each) { return std::filesystem::absolute(each).lexically_normal(); };
  const std::filesystem::path within = whole(path).lexically_relative(whole(folder.path));
  if (within.empty() || *within.begin() == "..") return std::nullopt;
  return within.string();
}

std::optional<FolderLock> FolderLock::try_take(const DataFolder& folder) {
  make_folder(folder.path);
  // The folder itself is locked, since a lock file could not be made on a full disk.
  Descriptor opened(open(folder.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened && flock(opened.get(), LOCK_EX | LOCK_NB) == 0) return FolderLock(std::move(opened));
  if (errno == EWOULDBLOCK) return std::nullopt;
  throw storage_problem("lock the folder " + folder.path, errno);
}

FolderLock FolderLock::take(const DataFolder& folder) {
  auto lock = try_take(folder);
  if (!lock) {
    throw Problem(code::storage_error, "The data folder " + folder.path + " is in use by another outboxd",
                  "Stop that one, or choose another folder with --data-dir.");
  }
  return std::move(*lock);
}

}  // namespace outboxd
