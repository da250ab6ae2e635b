#pragma once

#include <optional>
#include <string>

namespace outboxd {

/// A stick that is not mounted leaves an empty folder on the box's own disk. Writing there would fill that disk with a
/// copy that dies with it, and reading would show an empty store. This tells such a folder from one that is merely new.
class MountWatch {
 public:
  /// `folder` is absolute, and need not exist.
  explicit MountWatch(std::string folder, std::string fstab = "/etc/fstab")
      : folder_(std::move(folder)), fstab_(std::move(fstab)) {}

  /// Why the folder's disk is not there: it lies under `/mnt` or `/media` on the root disk, or under a mount point of
  /// fstab with nothing mounted, or an earlier call saw a disk or a parent folder that is now gone.
  std::optional<std::string> look();

 private:
  std::string folder_;
  std::string fstab_;
  /// The deepest mount point that has been seen to hold the folder.
  std::string seen_mount_ = "/";
  bool has_seen_parent_ = false;
};

}  // namespace outboxd
