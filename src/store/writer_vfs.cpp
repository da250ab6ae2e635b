#include "store/writer_vfs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include "base/expect.hpp"
#include "base/files.hpp"
#include "base/sqlite.hpp"
#include "base/units.hpp"

namespace outboxd {
namespace {

/// SQLite's own VFS takes no write that is much larger than its largest page.
constexpr std::int64_t gathered_bytes_max = 64 * kib;
constexpr std::int64_t bytes_between_head_starts = 512 * kib;

/// An open file's table of methods, and our state for it.
struct File : sqlite3_io_methods {
  const sqlite3_io_methods* beneath;
  /// SQLite does not show its own. Closing this drops every lock that the process has on the file.
  Descriptor descriptor;
  std::int64_t unstarted_bytes = 0;
  std::string gathered;
  sqlite3_int64 gathered_at = 0;
};

File& state_of(sqlite3_file* file) { return *const_cast<File*>(static_cast<const File*>(file->pMethods)); }

int write_through(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
  File& state = state_of(file);
  if (state.unstarted_bytes >= bytes_between_head_starts) {
    // Only a hint: the sync that follows still waits for everything, and still hears of any failure.
    sync_file_range(state.descriptor.get(), 0, offset - offset % gathered_bytes_max, SYNC_FILE_RANGE_WRITE);
    state.unstarted_bytes = 0;
  }
  state.unstarted_bytes += count;
  return state.beneath->xWrite(file, bytes, count, offset);
}

int flush(sqlite3_file* file) {
  File& state = state_of(file);
  if (state.gathered.empty()) return SQLITE_OK;
  const int result =
      write_through(file, state.gathered.data(), static_cast<int>(state.gathered.size()), state.gathered_at);
  state.gathered.clear();
  return result;
}

int gather(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
  File& state = state_of(file);
  const std::int64_t held = std::ssize(state.gathered);
  if (offset != state.gathered_at + held || held + count > gathered_bytes_max) {
    if (const int result = flush(file); result != SQLITE_OK) return result;
  }
  if (state.gathered.empty()) state.gathered_at = offset;
  state.gathered.append(static_cast<const char*>(bytes), static_cast<std::size_t>(count));
  return SQLITE_OK;
}

template <auto Method, typename... Arguments>
int after_flush(sqlite3_file* file, Arguments... arguments) {
  const int result = flush(file);
  return result == SQLITE_OK ? (state_of(file).beneath->*Method)(file, arguments...) : result;
}

int sync_file(sqlite3_file* file, int flags) {
  const int result = after_flush<&sqlite3_io_methods::xSync>(file, flags);
  state_of(file).unstarted_bytes = 0;
  return result;
}

/// What is still gathered belongs to no commit.
int close_file(sqlite3_file* file) {
  const std::unique_ptr<File> state(&state_of(file));
  file->pMethods = state->beneath;
  return state->beneath->xClose(file);
}

void take_over(sqlite3_file* file, const char* path, bool is_log) {
  // A checkpoint may show its pages to readers without a sync. So may the log, on a device for which commits are
  // padded.
  const bool gathers = is_log && (file->pMethods->xDeviceCharacteristics(file) & SQLITE_IOCAP_POWERSAFE_OVERWRITE) != 0;
  auto state =
      std::make_unique<File>(File{*file->pMethods, file->pMethods, Descriptor(open(path, O_RDONLY | O_CLOEXEC))});
  if (gathers) state->gathered.reserve(gathered_bytes_max);
  state->xWrite = gathers ? gather : write_through;
  state->xRead = after_flush<&sqlite3_io_methods::xRead>;
  state->xTruncate = after_flush<&sqlite3_io_methods::xTruncate>;
  state->xFileSize = after_flush<&sqlite3_io_methods::xFileSize>;
  state->xSync = sync_file;
  state->xClose = close_file;
  file->pMethods = state.release();
}

}  // namespace

struct WriterVfs::Vfs : sqlite3_vfs {
  sqlite3_vfs* beneath;

  static int open(sqlite3_vfs* self, const char* path, sqlite3_file* file, int flags, int* flags_out) {
    sqlite3_vfs* beneath = static_cast<Vfs*>(self)->beneath;
    const int result = beneath->xOpen(beneath, path, file, flags, flags_out);
    if (result == SQLITE_OK && (flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)) != 0) {
      take_over(file, path, (flags & SQLITE_OPEN_WAL) != 0);
    }
    return result;
  }
};

WriterVfs::WriterVfs(const std::string& beneath) : name_(fmt::format("writer-{}", static_cast<void*>(this))) {
  prepare_sqlite();
  sqlite3_vfs* found = sqlite3_vfs_find(beneath.empty() ? nullptr : beneath.c_str());
  expect(found != nullptr, "the VFS is registered");
  vfs_ = std::make_unique<Vfs>(Vfs{*found, found});
  vfs_->zName = name_.c_str();
  vfs_->xOpen = Vfs::open;
  sqlite3_vfs_register(vfs_.get(), 0);
}

WriterVfs::~WriterVfs() { sqlite3_vfs_unregister(vfs_.get()); }

}  // namespace outboxd
