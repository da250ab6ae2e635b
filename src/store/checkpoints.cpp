#include "store/checkpoints.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <system_error>

#include "base/problem.hpp"
#include "base/units.hpp"
#include "base/worker.hpp"

namespace outboxd {
namespace {

/// A longer log lets more rewrites of one page reach the database as one.
constexpr std::int64_t first_slice_bytes = 14 * mib;
constexpr std::int64_t last_slice_bytes = mib;
/// Past this, writes have outrun the slices, and wait.
constexpr std::int64_t sliced_log_bytes_max = 22 * mib;
constexpr std::int64_t unsliced_bytes = 3 * mib;
/// Past this, readers that always overlap are keeping the log from starting over, and are waited for.
constexpr std::int64_t log_bytes_max = 32 * mib;

/// Has the next checkpoint copy all of the log again. See `nBackfill` in https://www.sqlite.org/walformat.html.
void forget_what_was_copied(sqlite3_file* file) {
  constexpr int region_bytes = 32 * kib;
  constexpr std::size_t count_at = 96;
  volatile void* index = nullptr;
  if (file->pMethods->xShmMap(file, 0, region_bytes, 0, &index) != SQLITE_OK || index == nullptr) return;
  static_cast<volatile std::uint32_t*>(index)[count_at / sizeof(std::uint32_t)] = 0;
}

}  // namespace

int copy_log(const std::string& path, const std::string& vfs) try {
  Database database(path, Database::Access::read_write, vfs);
  database.script("PRAGMA synchronous = FULL");
  int copied = 0;
  sqlite3_wal_checkpoint_v2(database.handle(), nullptr, SQLITE_CHECKPOINT_PASSIVE, nullptr, &copied);
  // SQLite syncs only once it has reached the end of the log, which would leave all of that to the last slice.
  sqlite3_file* file = nullptr;
  sqlite3_file_control(database.handle(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  if (file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) == SQLITE_OK) return copied;
  // The kernel has given those pages up, and no later sync writes them.
  forget_what_was_copied(file);
  return 0;
} catch (const Problem&) {
  return 0;
}

Checkpoints::Checkpoints(Database& database, std::string vfs)
    : database_(database), vfs_(std::move(vfs)), page_bytes_(database.integer("PRAGMA page_size").value()) {
  // Replaces SQLite's own checkpoints, which would run before the waiting requests are answered.
  const auto note_log_size = [](void* self, sqlite3* /*handle*/, const char* /*name*/, int pages) {
    auto& checkpoints = *static_cast<Checkpoints*>(self);
    const std::int64_t bytes = pages * checkpoints.page_bytes_;
    if (bytes <= checkpoints.log_bytes_) checkpoints.tried_bytes_ = checkpoints.sliced_bytes_ = 0;
    checkpoints.log_bytes_ = bytes;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(database.handle(), note_log_size, this);
}

Checkpoints::~Checkpoints() {
  wait_for_slice();
  sqlite3_wal_hook(database_.handle(), nullptr, nullptr);
}

void Checkpoints::listen(std::function<void(Database&)> listener) {
  const Lock lock(mutex_);
  listener_ = std::move(listener);
}

void Checkpoints::tend() {
  const Lock lock(mutex_);
  const bool may_slice = !listener_ && log_bytes_ < sliced_log_bytes_max;
  if (may_slice && slice_.valid() && slice_.wait_for(0s) != std::future_status::ready) return;
  const std::int64_t copied_bytes = slice_.valid() ? slice_.get() : 0;
  const std::int64_t due_bytes = may_slice ? first_slice_bytes : unsliced_bytes;
  if (sliced_bytes_ == 0 && log_bytes_ < tried_bytes_ + due_bytes) return;
  if (may_slice && log_bytes_ > std::max(sliced_bytes_, copied_bytes) + last_slice_bytes) return begin_slice();
  finish(log_bytes_ < log_bytes_max ? SQLITE_CHECKPOINT_PASSIVE : SQLITE_CHECKPOINT_RESTART);
}

void Checkpoints::empty_log() {
  wait_for_slice();
  const Lock lock(mutex_);
  finish(SQLITE_CHECKPOINT_TRUNCATE);
}

void Checkpoints::wait_for_slice() {
  if (slice_.valid()) slice_.get();
}

void Checkpoints::begin_slice() try {
  sliced_bytes_ = log_bytes_;
  slice_ = std::async(std::launch::async, [this, path = std::string(sqlite3_db_filename(database_.handle(), "main"))] {
    name_this_thread("checkpoint");
    return copy_log(path, vfs_) * page_bytes_;
  });
} catch (const std::system_error&) {
  // With no thread to be had, the next commit finishes the checkpoint itself.
}

void Checkpoints::finish(int mode) {
  if (listener_) listener_(database_);
  // A failure loses nothing: the log stays, and the next checkpoint tries again.
  sqlite3_wal_checkpoint_v2(database_.handle(), nullptr, mode, nullptr, nullptr);
  tried_bytes_ = log_bytes_;
  sliced_bytes_ = 0;
}

}  // namespace outboxd
