#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <filesystem>

namespace outboxd {

namespace fs = std::filesystem;

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string error_text(int error_number) { return std::generic_category().message(error_number); }

Problem storage_problem(std::string_view action, int error_number) {
  const bool full = error_number == ENOSPC || error_number == EDQUOT;
  return {full ? code::disk_full : code::storage_error, fmt::format("Cannot {}: {}", action, error_text(error_number))};
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::int64_t file_bytes(const std::string& path) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  return error ? 0 : static_cast<std::int64_t>(size);
}

std::int64_t free_bytes(const std::string& path) {
  struct statvfs facts {};
  if (statvfs(path.c_str(), &facts) != 0) throw storage_problem("measure the free space in " + path, errno);
  return static_cast<std::int64_t>(facts.f_bavail * facts.f_frsize);
}

void make_folder(const std::string& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) {
    fs::permissions(path, fs::perms::owner_all, error);
    sync_path(path + "/..");
  }
  if (error) throw storage_problem("make the folder " + path, error.value());
}

void remove_path(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) throw storage_problem("remove " + path, error.value());
}

void sync_path(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || fsync(file.get()) != 0) throw storage_problem("sync " + path, errno);
}

std::string folder_of(const std::string& path) { return std::filesystem::absolute(path).parent_path(); }

void give_to_owner_of(const std::string& folder, const std::string& path) {
  struct stat facts {};
  if (geteuid() != 0 || stat(folder.c_str(), &facts) != 0 || facts.st_uid == 0) return;
  if (chown(path.c_str(), facts.st_uid, facts.st_gid) != 0) throw storage_problem("set the owner of " + path, errno);
}

}  // namespace outboxd
