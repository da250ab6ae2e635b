#include "sqlite/log_vfs.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/expect.hpp"
#include "base/units.hpp"
#include "sqlite/database.hpp"

namespace outboxd {
namespace {

/// After larger writes Linux caches the file in larger units, and counts a whole one for each small write to it.
constexpr std::int64_t block_bytes = 4 * kib;

/// An open log's table of methods, and what it holds back.
struct Log : sqlite3_io_methods {
  const sqlite3_io_methods* beneath;
  std::string held;
  sqlite3_int64 held_at = 0;
};

Log& log_of(sqlite3_file* file) { return *const_cast<Log*>(static_cast<const Log*>(file->pMethods)); }

int flush(sqlite3_file* file) {
  Log& log = log_of(file);
  if (log.held.empty()) return SQLITE_OK;
  const int result = log.beneath->xWrite(file, log.held.data(), static_cast<int>(log.held.size()), log.held_at);
  log.held.clear();
  return result;
}

int gather(sqlite3_file* file, const void* start, int count, sqlite3_int64 offset) {
  Log& log = log_of(file);
  int result = offset == log.held_at + std::ssize(log.held) ? SQLITE_OK : flush(file);
  std::string_view bytes(static_cast<const char*>(start), static_cast<std::size_t>(count));
  while (result == SQLITE_OK && !bytes.empty()) {
    if (log.held.empty()) log.held_at = offset;
    const std::string_view part = bytes.substr(0, static_cast<std::size_t>(block_bytes - offset % block_bytes));
    log.held += part;
    bytes.remove_prefix(part.size());
    offset += std::ssize(part);
    if (offset % block_bytes == 0) result = flush(file);
  }
  return result;
}

template <auto Method, typename... Arguments>
int after_flush(sqlite3_file* file, Arguments... arguments) {
  const int result = flush(file);
  return result == SQLITE_OK ? (log_of(file).beneath->*Method)(file, arguments...) : result;
}

/// What is still held belongs to no commit.
int close_log(sqlite3_file* file) {
  const std::unique_ptr<Log> log(&log_of(file));
  file->pMethods = log->beneath;
  return log->beneath->xClose(file);
}

void take_over(sqlite3_file* file) {
  // On any other device, SQLite pads a commit and writes the end of that after the sync.
  if ((file->pMethods->xDeviceCharacteristics(file) & SQLITE_IOCAP_POWERSAFE_OVERWRITE) == 0) return;
  auto log = std::make_unique<Log>(Log{*file->pMethods, file->pMethods});
  log->held.reserve(block_bytes);
  log->xWrite = gather;
  log->xRead = after_flush<&sqlite3_io_methods::xRead>;
  log->xTruncate = after_flush<&sqlite3_io_methods::xTruncate>;
  log->xFileSize = after_flush<&sqlite3_io_methods::xFileSize>;
  log->xSync = after_flush<&sqlite3_io_methods::xSync>;
  log->xClose = close_log;
  file->pMethods = log.release();
}

}  // namespace

struct LogVfs::Vfs : sqlite3_vfs {
  sqlite3_vfs* beneath;

  static int open(sqlite3_vfs* self, const char* path, sqlite3_file* file, int flags, int* flags_out) {
    sqlite3_vfs* beneath = static_cast<Vfs*>(self)->beneath;
    const int result = beneath->xOpen(beneath, path, file, flags, flags_out);
    if (result == SQLITE_OK && (flags & SQLITE_OPEN_WAL) != 0) take_over(file);
    return result;
  }
};

LogVfs::LogVfs(const std::string& beneath) : name_(fmt::format("log-{}", static_cast<void*>(this))) {
  prepare_sqlite();
  sqlite3_vfs* found = sqlite3_vfs_find(beneath.empty() ? nullptr : beneath.c_str());
  expect(found != nullptr, "the VFS is registered");
  vfs_ = std::make_unique<Vfs>(Vfs{*found, found});
  vfs_->zName = name_.c_str();
  vfs_->xOpen = Vfs::open;
  sqlite3_vfs_register(vfs_.get(), 0);
}

LogVfs::~LogVfs() { sqlite3_vfs_unregister(vfs_.get()); }

}  // namespace outboxd
