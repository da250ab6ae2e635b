#include "support/faulty_disk.hpp"

#include <fcntl.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <sqlite3.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <random>
#include <vector>

#include "base/expect.hpp"
#include "base/files.hpp"
#include "support/harm.hpp"

namespace outboxd::test {

/// How to take back one write or truncation.
struct Undo {
  std::int64_t size;
  std::int64_t offset;
  std::string bytes;
};

struct FaultyDisk::State {
  std::atomic<bool> off = false;
  std::atomic<bool> sqlite_full = false;
  std::atomic<bool> queue_full = false;

  std::atomic<int> syncs = 0;

  std::mutex mutex;
  int syncs_until_cut = 0;
  std::mt19937_64 dice{std::random_device::result_type{1}};
  std::map<std::string, std::vector<Undo>> sqlite_unsynced;
  /// RocksDB only appends.
  std::map<std::string, std::uint64_t> queue_synced_sizes;

  std::string vfs_name;
  sqlite3_vfs vfs{};
  std::unique_ptr<rocksdb::Env> env;
};

namespace {

using State = FaultyDisk::State;

sqlite3_vfs* system_vfs() { return sqlite3_vfs_find("unix"); }
State& state_of(sqlite3_vfs* vfs) { return *static_cast<State*>(vfs->pAppData); }

/// Lies behind the system's own file structure, whose table of methods is swapped for a patched copy.
struct Patch {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* real;
  State* state;
  const char* path;
};

Patch& patch_of(sqlite3_file* file) {
  return *reinterpret_cast<Patch*>(reinterpret_cast<char*>(file) + system_vfs()->szOsFile);
}

void remember(sqlite3_file* file, std::int64_t offset, std::int64_t end) {
  const Patch& patch = patch_of(file);
  sqlite3_int64 size = 0;
  patch.real->xFileSize(file, &size);
  Undo undo{size, offset,
            std::string(static_cast<std::size_t>(std::max<std::int64_t>(0, std::min<std::int64_t>(end, size) - offset)),
                        '\0')};
  if (!undo.bytes.empty()) patch.real->xRead(file, undo.bytes.data(), static_cast<int>(undo.bytes.size()), offset);
  const std::lock_guard lock(patch.state->mutex);
  patch.state->sqlite_unsynced[patch.path].push_back(std::move(undo));
}

int write_file(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
  const Patch& patch = patch_of(file);
  if (patch.state->off) return SQLITE_IOERR_WRITE;
  if (patch.state->sqlite_full) return SQLITE_FULL;
  remember(file, offset, offset + count);
  return patch.real->xWrite(file, bytes, count, offset);
}

int truncate_file(sqlite3_file* file, sqlite3_int64 size) {
  if (patch_of(file).state->off) return SQLITE_IOERR_TRUNCATE;
  remember(file, size, INT64_MAX);
  return patch_of(file).real->xTruncate(file, size);
}

int sync_file(sqlite3_file* file, int /*flags*/) {
  const Patch& patch = patch_of(file);
  const std::lock_guard lock(patch.state->mutex);
  if (patch.state->syncs_until_cut > 0 && --patch.state->syncs_until_cut == 0) patch.state->off = true;
  if (patch.state->off) return SQLITE_IOERR_FSYNC;
  patch.state->sqlite_unsynced.erase(patch.path);
  ++patch.state->syncs;
  return SQLITE_OK;
}

int open_file(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags, int* flags_out) {
  const int result = system_vfs()->xOpen(system_vfs(), path, file, flags, flags_out);
  if (result != SQLITE_OK || path == nullptr) return result;
  Patch& patch = patch_of(file) = {*file->pMethods, file->pMethods, &state_of(vfs), path};
  patch.methods.xWrite = write_file;
  patch.methods.xTruncate = truncate_file;
  patch.methods.xSync = sync_file;
  file->pMethods = &patch.methods;
  return SQLITE_OK;
}

int delete_file(sqlite3_vfs* vfs, const char* path, int /*sync_folder*/) {
  const std::lock_guard lock(state_of(vfs).mutex);
  if (state_of(vfs).off) return SQLITE_IOERR_DELETE;
  state_of(vfs).sqlite_unsynced.erase(path);
  return system_vfs()->xDelete(system_vfs(), path, 0);
}

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

IOStatus no_power() { return IOStatus::IOError("no power"); }

class QueueFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  QueueFile(std::unique_ptr<FSWritableFile> file, std::string path, State& state)
      : FSWritableFileOwnerWrapper(std::move(file)), path_(std::move(path)), state_(state) {}

  using FSWritableFileOwnerWrapper::Append;

  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& options, IODebugContext* debug) override {
    if (state_.off) return no_power();
    if (state_.queue_full) return IOStatus::NoSpace();
    IOStatus status = target()->Append(bytes, options, debug);
    size_ += bytes.size();
    return status;
  }

  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    const std::lock_guard lock(state_.mutex);
    if (state_.off) return no_power();
    state_.queue_synced_sizes[path_] = size_;
    return IOStatus::OK();
  }

  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override { return Sync(options, debug); }

 private:
  std::string path_;
  State& state_;
  std::atomic<std::uint64_t> size_ = 0;
};

class QueueFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  explicit QueueFileSystem(State& state) : FileSystemWrapper(FileSystem::Default()), state_(state) {}

  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) override {
    const std::lock_guard lock(state_.mutex);
    if (state_.off) return no_power();
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (!status.ok()) return status;
    *file = std::make_unique<QueueFile>(std::move(*file), path, state_);
    state_.queue_synced_sizes[path] = 0;
    return status;
  }

  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    const std::lock_guard lock(state_.mutex);
    if (state_.off) return no_power();
    if (const auto moved = state_.queue_synced_sizes.extract(from)) state_.queue_synced_sizes[to] = moved.mapped();
    return target()->RenameFile(from, to, options, debug);
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options, IODebugContext* debug) override {
    const std::lock_guard lock(state_.mutex);
    if (state_.off) return no_power();
    state_.queue_synced_sizes.erase(path);
    return target()->DeleteFile(path, options, debug);
  }

 private:
  State& state_;
};

constexpr std::size_t sector_bytes = 512;

/// The file has had its writes undone. This lets some sectors of `written` reach it after all.
void tear(const std::string& path, const std::string& written, std::mt19937_64& dice) {
  std::string bytes = read_file(path);
  // How much rubbish it takes depends on the log's random salts, which must not change what `dice` gives next.
  std::mt19937_64 rubbish(dice());
  if (dice() % 2 == 0) bytes.resize(std::max(bytes.size(), written.size()));
  // Often nearly all arrives, which is the hardest case to tell from damage.
  const auto sides = dice() % 2 == 0 ? 4U : 40U;
  for (std::size_t start = 0; start < std::min(bytes.size(), written.size()); start += sector_bytes) {
    const auto fate = dice() % sides;
    for (std::size_t at = start; fate != 0 && at < std::min({start + sector_bytes, bytes.size(), written.size()});
         ++at) {
      if (bytes[at] != written[at]) bytes[at] = fate == 1 ? static_cast<char>(rubbish()) : written[at];
    }
  }
  overwrite(path, 0, bytes);
}

}  // namespace

FaultyDisk::FaultyDisk() : state_(std::make_unique<State>()) {
  static std::atomic<int> made = 0;
  state_->vfs_name = "faulty-" + std::to_string(++made);
  sqlite3_vfs& vfs = state_->vfs = *system_vfs();
  vfs.szOsFile += sizeof(Patch);
  vfs.zName = state_->vfs_name.c_str();
  vfs.pAppData = state_.get();
  vfs.xOpen = open_file;
  vfs.xDelete = delete_file;
  sqlite3_vfs_register(&vfs, 0);
  state_->env = rocksdb::NewCompositeEnv(std::make_shared<QueueFileSystem>(*state_));
}

FaultyDisk::~FaultyDisk() { sqlite3_vfs_unregister(&state_->vfs); }

const std::string& FaultyDisk::sqlite_vfs() const { return state_->vfs_name; }
rocksdb::Env* FaultyDisk::rocksdb_env() const { return state_->env.get(); }

void FaultyDisk::set_full(bool for_sqlite, bool for_queue) {
  state_->sqlite_full = for_sqlite;
  state_->queue_full = for_queue;
}

void FaultyDisk::cut_power() {
  const std::lock_guard lock(state_->mutex);
  state_->off = true;
}

void FaultyDisk::cut_power_at_sync(int count) {
  const std::lock_guard lock(state_->mutex);
  state_->syncs_until_cut = count;
  state_->dice.discard(static_cast<unsigned>(count));
}

void FaultyDisk::restore_power() {
  for (const auto& [path, undos] : std::exchange(state_->sqlite_unsynced, {})) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file) continue;
    const std::string written = read_file(path);
    for (auto undo = undos.rbegin(); undo != undos.rend(); ++undo) {
      expect(pwrite(file.get(), undo->bytes.data(), undo->bytes.size(), undo->offset) >= 0 &&
                 ftruncate(file.get(), undo->size) == 0,
             "a write can be undone");
    }
    tear(path, written, state_->dice);
  }
  std::mt19937_64 dice(state_->dice());
  for (const auto& [path, size] : std::exchange(state_->queue_synced_sizes, {})) {
    if (static_cast<std::uint64_t>(file_bytes(path)) <= size) continue;
    expect(truncate(path.c_str(), static_cast<off_t>(size)) == 0, "a file can be cut");
    std::string torn(dice() % 2 == 0 ? 0 : sector_bytes - size % sector_bytes, '\0');
    for (char& byte : torn) byte = static_cast<char>(dice());
    overwrite(path, size, torn);
  }
  end_cut();
}

void FaultyDisk::end_cut() {
  const std::lock_guard lock(state_->mutex);
  state_->syncs_until_cut = 0;
  state_->off = false;
}

int FaultyDisk::syncs() const { return state_->syncs; }

bool FaultyDisk::has_power() const { return !state_->off; }

void FaultyDisk::sync() {
  const std::lock_guard lock(state_->mutex);
  state_->sqlite_unsynced.clear();
  state_->queue_synced_sizes.clear();
}

}  // namespace outboxd::test
