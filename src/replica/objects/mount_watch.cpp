#include "replica/objects/mount_watch.hpp"

#include <fmt/core.h>
#include <mntent.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <memory>

#include "base/files.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

bool lies_in(const std::string& path, const std::string& folder) { return (path + '/').starts_with(folder + '/'); }

/// Where the file system that holds `path` begins. It goes by devices and not by the table of mounts, in which
/// systemd's `ReadWritePaths` makes a mount point of an empty folder.
std::string mount_of(const fs::path& path) {
  fs::path top = "/";
  std::optional<dev_t> device;
  for (fs::path each = path; true; each = each.parent_path()) {
    struct stat facts {};
    if (stat(each.c_str(), &facts) == 0) {
      if (device && *device != facts.st_dev) break;
      device = facts.st_dev;
      top = each;
    }
    if (!each.has_relative_path()) break;
  }
  return top;
}

/// The deepest mount point that fstab gives for `path`.
std::string planned_mount_of(const std::string& path, const std::string& fstab) {
  std::string deepest = "/";
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent(fstab.c_str(), "re"), endmntent);
  mntent entry{};
  std::array<char, 4096> text{};
  while (table && getmntent_r(table.get(), &entry, text.data(), text.size()) != nullptr) {
    std::string point = entry.mnt_dir;
    if (point.ends_with('/')) point.pop_back();
    // A bind mount may be of the same device, so there is no telling.
    if (hasmntopt(&entry, "bind") != nullptr || hasmntopt(&entry, "rbind") != nullptr) continue;
    if (lies_in(path, point) && point.size() > deepest.size()) deepest = point;
  }
  return deepest;
}

}  // namespace

std::optional<std::string> MountWatch::look() {
  std::error_code error;
  fs::path path = fs::weakly_canonical(folder_, error);
  if (error) path = folder_;
  const std::string mount = mount_of(path);
  for (const std::string& expected : {seen_mount_, planned_mount_of(path, fstab_)}) {
    if (expected.size() > mount.size() && lies_in(path, expected)) return "nothing is mounted at " + expected;
  }
  const std::string parent = path.parent_path();
  const bool has_parent = path_exists(parent);
  // On a disk of its own, a parent that is gone means a new stick, which is to be filled.
  if (has_seen_parent_ && !has_parent && (seen_mount_ == "/" || mount != seen_mount_)) return parent + " is gone";
  for (const char* base : {"/mnt", "/media", "/run/media"}) {
    if (lies_in(path, base) && !lies_in(mount, base)) return fmt::format("no disk is mounted for it under {}", base);
  }
  has_seen_parent_ = has_parent;
  seen_mount_ = mount;
  return std::nullopt;
}

}  // namespace outboxd
