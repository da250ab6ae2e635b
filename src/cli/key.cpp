#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "backup/backup.hpp"
#include "base/files.hpp"
#include "base/key_ring.hpp"
#include "base/local_path.hpp"
#include "cli/command.hpp"

namespace outboxd {
namespace {

/// Leaves the file open, for its owner to be set.
Descriptor fill(const DraftFile& draft, const KeyRing& keys) {
  const std::string text = keys.text();
  Descriptor file(open(draft.path().c_str(), O_WRONLY | O_CLOEXEC));
  const auto written = file ? write(file.get(), text.data(), text.size()) : -1;
  if (written != std::ssize(text)) throw storage_problem("write " + draft.path(), written < 0 ? errno : ENOSPC);
  return file;
}

void make_key(const std::string& path) {
  const KeyRing keys = KeyRing().rotated();
  DraftFile draft(path);
  fill(draft, keys);
  // Takes the name first, so that no key is ever replaced.
  if (!Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) {
    if (errno != EEXIST) throw storage_problem("write " + path, errno);
    throw Problem(code::storage_error, path + " exists, and was left as it is",
                  "To add a new key and keep the old ones, use --rotate.");
  }
  draft.give_name();
  fmt::print("Made key {} in {}. Set key_file under [encryption] to it.\n", keys.current_id(), path);
}

void rotate_key(const std::string& path) {
  const KeyRing keys = KeyRing::read(path).rotated();
  if (keys.ids().size() > KeyRing::keys_max) {
    throw Problem(code::storage_error, fmt::format("{} holds {} keys, which is the most", path, KeyRing::keys_max),
                  "Remove the lines of old keys that no backup or replica needs.");
  }
  DraftFile draft(std::filesystem::canonical(path));
  const Descriptor file = fill(draft, keys);
  // Root may be rotating a key that the service's user has to read.
  struct stat old {};
  if (stat(path.c_str(), &old) != 0 || fchown(file.get(), old.st_uid, old.st_gid) != 0 ||
      fchmod(file.get(), old.st_mode & 0777) != 0) {
    throw storage_problem("keep the owner and mode of " + path, errno);
  }
  draft.give_name();
  fmt::print("Added key {} to {}. The server takes it up at its next start; the older keys still open what is older.\n",
             keys.current_id(), path);
}

int run(const Arguments& arguments) {
  const std::string path = arguments.get("FILE").value();
  if (path.empty()) throw UsageError("FILE must not be empty");
  if (const auto why = why_not_a_local_path(path)) throw UsageError("FILE " + *why);
  if (arguments.has("--rotate")) {
    rotate_key(path);
  } else {
    make_key(path);
  }
  fmt::print("Keep a copy of this file elsewhere, now. If it is lost with the box, nothing can be restored.\n");
  return 0;
}

}  // namespace

Command key_command() {
  return {.name = "key",
          .help = "Make the key that encrypts the replica and seals destinations' secrets",
          .examples = {"outboxd key /etc/outboxd/key", "outboxd key /etc/outboxd/key --rotate"},
          .options = {{"FILE", "FILE", "The key file", true},
                      {"--rotate", "", "Add a new key to the file, and keep the old ones"}},
          .run = run};
}

}  // namespace outboxd
