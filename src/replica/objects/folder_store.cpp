#include "replica/objects/folder_store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/crypto.hpp"
#include "base/files.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "replica/objects/mount_watch.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;
using Kind = ObjectFault::Kind;

constexpr std::int64_t block_bytes = 256 * kib;
constexpr std::size_t page_names = 10'000;
/// Files are written in here, and then moved to their names.
constexpr std::string_view drafts_folder = ".outboxd-unfinished";

ObjectFault fault_of(std::string_view action, const std::string& path, int error_number) {
  const std::string detail = fmt::format("Cannot {} {}: {}", action, printable(path), error_text(error_number));
  switch (error_number) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG: return {Kind::full, detail, "Make room on that disk, or keep less."};
    case EACCES:
    case EPERM:
    case EROFS:
      return {Kind::refused, detail, "The user that runs outboxd needs the right; under systemd, also ReadWritePaths."};
    case ENOTDIR:
    case EISDIR:
    case ENAMETOOLONG: return {Kind::refused, detail, "The URL must name a folder."};
    default: return {Kind::away, detail, "Check that the disk is attached and sound."};
  }
}

void sync_folder(const std::string& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // Some network file systems cannot sync a folder.
  if (!folder || (fsync(folder.get()) != 0 && errno != EINVAL)) throw fault_of("sync", path, errno);
}

void make_folders(const fs::path& path) {
  if (path_exists(path)) return;
  make_folders(path.parent_path());
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) throw fault_of("make the folder", path, errno);
  sync_folder(path.parent_path());
}

/// One of the store's files.
class File {
 public:
  File(std::string path, int flags) : path_(std::move(path)), file_(open(path_.c_str(), flags | O_CLOEXEC, 0600)) {
    if (file_) return;
    if (errno == ENOENT && flags == O_RDONLY) throw ObjectFault(Kind::missing, printable(path_) + " is missing");
    throw fault_of(flags == O_RDONLY ? "read" : "write", path_, errno);
  }

  std::string read(std::int64_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    const auto got = pread(file_.get(), bytes.data(), count, offset);
    if (got < 0) throw fault_of("read", path_, errno);
    bytes.resize(static_cast<std::size_t>(got));
    return bytes;
  }

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto written = ::write(file_.get(), bytes.data(), bytes.size());
      if (written < 0) throw fault_of("write", path_, errno);
      bytes.remove_prefix(static_cast<std::size_t>(written));
    }
  }

  void sync() {
    if (fdatasync(file_.get()) != 0) throw fault_of("write", path_, errno);
  }

  /// Marks it as in use until it is closed. False if someone else has.
  bool claim() { return flock(file_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

 private:
  std::string path_;
  Descriptor file_;
};

/// Those of a process that was killed.
void remove_leftovers(const std::string& drafts) {
  std::error_code error;
  for (fs::directory_iterator each(drafts, error); !error && each != fs::directory_iterator(); each.increment(error)) {
    try {
      if (File(each->path(), O_RDWR).claim()) unlink(each->path().c_str());
    } catch (const ObjectFault&) {
      // It has got its name meanwhile.
    }
  }
}

class FolderStore final : public ObjectStore {
 public:
  FolderStore(std::string folder, Stop stop) : folder_(std::move(folder)), stop_(std::move(stop)) {}

  void put(const std::string& name, std::string_view bytes) override {
    begin();
    const std::string drafts = path_of(drafts_folder);
    make_folders(drafts);
    remove_leftovers(drafts);
    const std::string draft = fmt::format("{}/{}", drafts, hex_encode(system_random().bytes(8)));
    const std::unique_ptr<const char, int (*)(const char*)> remover(draft.c_str(), unlink);
    File file(draft, O_WRONLY | O_CREAT | O_EXCL);
    file.claim();
    file.write(bytes);
    file.sync();
    const fs::path path = path_of(name);
    make_folders(path.parent_path());
    if (rename(draft.c_str(), path.c_str()) != 0) throw fault_of("write", path, errno);
    sync_folder(path.parent_path());
  }

  void get(const std::string& name, const ByteSink& out) override {
    begin();
    const File file(path_of(name), O_RDONLY);
    for (std::int64_t offset = 0;; heed_stop()) {
      const std::string block = file.read(offset, block_bytes);
      if (block.empty()) return;
      out(block);
      offset += std::ssize(block);
    }
  }

  void list(const std::string& prefix, const std::string& after, const Visit& visit) override {
    begin();
    walk(prefix.substr(0, prefix.rfind('/') + 1), prefix, after, visit);
  }

  void remove(const std::string& name) override {
    begin();
    if (unlink(path_of(name).c_str()) != 0 && errno != ENOENT) throw fault_of("remove", path_of(name), errno);
    // As on S3, a folder goes with its last object.
    for (fs::path parent = fs::path(name).parent_path(); !parent.empty(); parent = parent.parent_path()) {
      if (rmdir(path_of(parent.native()).c_str()) != 0) break;
    }
  }

 private:
  std::string path_of(std::string_view name) const { return fmt::format("{}/{}", folder_, name); }

  void heed_stop() const {
    if (stop_ && stop_()) throw ObjectFault(Kind::stopped, "The transfer was stopped");
  }

  void begin() {
    heed_stop();
    if (const auto why = mounts_.look()) {
      throw ObjectFault(Kind::away, fmt::format("The disk for {} is not there: {}", folder_, *why),
                        "Attach and mount it.");
    }
  }

  /// The first names in `folder` after `last` that are wanted or may hold what is. Those of folders end in `/`, and so
  /// sort as their objects do.
  std::set<std::string> read_page(const std::string& folder, const std::string& prefix, const std::string& after,
                                  const std::string& last) const {
    std::set<std::string> page;
    std::error_code error;
    for (fs::directory_iterator each(path_of(folder), error); !error && each != fs::directory_iterator();
         each.increment(error)) {
      std::string name = folder + each->path().filename().string();
      std::error_code gone;
      if (name == drafts_folder || each->is_symlink(gone)) continue;
      if (each->is_directory(gone)) name += '/';
      const bool is_late = name > after || (name.ends_with('/') && after.starts_with(name));
      if (name <= last || !is_late || !name.starts_with(prefix)) continue;
      page.insert(std::move(name));
      if (page.size() > page_names) page.erase(std::prev(page.end()));
    }
    // A stick's own `lost+found` is closed to us.
    const bool is_others = folder == "lost+found/";
    if (error && error.value() != ENOENT && !is_others) throw fault_of("list", path_of(folder), error.value());
    return page;
  }

  bool walk(const std::string& folder, const std::string& prefix, const std::string& after, const Visit& visit) {
    for (std::string last;;) {
      heed_stop();
      const auto page = read_page(folder, prefix, after, last);
      for (const std::string& name : page) {
        struct stat facts {};
        if (name.ends_with('/')) {
          if (!walk(name, prefix, after, visit)) return false;
        } else if (stat(path_of(name).c_str(), &facts) != 0) {
          if (errno != ENOENT) throw fault_of("list", path_of(name), errno);
        } else if (S_ISREG(facts.st_mode) && !visit({name, facts.st_size})) {
          return false;
        }
      }
      if (page.size() < page_names) return true;
      last = *page.rbegin();
    }
  }

  std::string folder_;
  Stop stop_;
  MountWatch mounts_{folder_};
};

}  // namespace

std::unique_ptr<ObjectStore> open_folder_store(std::string folder, ObjectStore::Stop stop) {
  return std::make_unique<FolderStore>(std::move(folder), std::move(stop));
}

}  // namespace outboxd
