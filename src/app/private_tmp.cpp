#include "app/private_tmp.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/text.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

bool is_in_private_tmp(const std::string& folder) {
  std::error_code unreadable;
  const fs::path path = fs::weakly_canonical(fs::absolute(folder), unreadable);
  std::ifstream mounts("/proc/self/mountinfo");
  bool is_private = false;
  std::size_t longest = 0;
  for (std::string line; std::getline(mounts, line);) {
    // The fourth word is the mount's origin within its file system, and the fifth its place.
    const auto words = split(line, ' ');
    const fs::path place(words.at(4));
    if (words[4].size() < longest || std::ranges::mismatch(place, path).in1 != place.end()) continue;
    longest = words[4].size();
    is_private = words[3].find("/systemd-private-") != std::string_view::npos;
  }
  return is_private;
}

void refuse(std::string_view setting, const std::string& folder) {
  if (folder.empty() || !is_in_private_tmp(folder)) return;
  throw Problem(
      code::invalid_field,
      fmt::format("Configuration: {} is in the service's private temporary folder, which is removed at each stop",
                  setting),
      "Choose a folder under /mnt, /media or /var/lib/outboxd.");
}

}  // namespace

void refuse_private_tmp(const Config& config) {
  refuse("data_dir", config.store.folder.path);
  refuse("backup.folder", config.backup.folder);
  if (config.replica && !config.replica->location.is_s3()) refuse("replica.url", config.replica->location.path);
}

}  // namespace outboxd
