#pragma once

#include <functional>
#include <future>
#include <string>

#include "base/mutex.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// One slice, on a connection of its own. Returns how many frames of the log are now safely in the database. A failure
/// loses nothing: the log stays.
int copy_log(const std::string& path, const std::string& vfs);

/// Copies the write-ahead log into the database in *slices*. Each slice takes what the log has gained since the one
/// before, on a thread of its own while commits go on. Only the last, short one stops them, so that the log can start
/// over.
///
/// SQLite before 3.51.3 can corrupt a file if the log starts over while a checkpoint is beginning. A log starts over
/// only once all of it has been copied, so a slice is begun only between commits, and only while some of it has not
/// been.
class Checkpoints {
 public:
  /// `database` is the writer's connection, and `vfs` the one beneath it.
  Checkpoints(Database& database, std::string vfs);
  Checkpoints(const Checkpoints&) = delete;
  ~Checkpoints();

  /// The listener is called on the writer's thread before each checkpoint, and must not throw. While there is one,
  /// there are no slices. Null for none. Once this has returned, the one before is no longer called.
  void listen(std::function<void(Database&)> listener) EXCLUDES(mutex_);

  // For the writer's thread, outside any transaction.

  /// Does what is due after a commit.
  void tend() EXCLUDES(mutex_);
  /// Copies all of the log, and gives its space back.
  void empty_log() EXCLUDES(mutex_);
  void wait_for_slice();

 private:
  void begin_slice();
  void finish(int mode) REQUIRES(mutex_);

  Database& database_;
  const std::string vfs_;
  const std::int64_t page_bytes_;
  std::int64_t log_bytes_ = 0;
  /// How long the log was at the last checkpoint that stopped writes, unless it has started over since.
  std::int64_t tried_bytes_ = 0;
  /// The same for the latest slice, until such a checkpoint follows.
  std::int64_t sliced_bytes_ = 0;
  /// Gives how much of the log has been copied.
  std::future<std::int64_t> slice_;

  Mutex mutex_;
  std::function<void(Database&)> listener_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
