#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "base/mutex.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// `search.db` and its connections. It holds nothing that the records can't give again, so a file that is damaged,
/// of an unknown format or from another lineage is deleted and made anew. Callable from any thread.
class SearchFile {
 public:
  /// Asked again and again while SQLite works. True ends the work with a `Problem`.
  using Stop = std::function<bool()>;

  /// The log is checkpointed once it is this long.
  static constexpr int checkpoint_pages = 4000;

  SearchFile(std::string path, std::string vfs, std::string lineage);

  /// Runs `work` on the only connection that writes or checkpoints. A transaction that it leaves open is rolled back.
  void write(const std::function<void(Database&)>& work, const Stop& stop = {});
  /// Runs `work` on a read-only connection, without waiting for a write.
  void read(const std::function<void(Database&)>& work, const Stop& stop = {});

  bool exists() const;
  /// Deletes the file if `is_unused` says so.
  void remove_if(const std::function<bool(Database&)>& is_unused);
  /// Gives the page caches back.
  void release_memory();

 private:
  struct Connection {
    Mutex mutex;
    std::optional<Database> database GUARDED_BY(mutex);
    bool is_prepared GUARDED_BY(mutex) = false;
  };

  void keep_open() REQUIRES(writer_.mutex);
  void open() REQUIRES(writer_.mutex);
  void close() REQUIRES(writer_.mutex);
  void remove() REQUIRES(writer_.mutex);
  /// False, having done nothing, if the file must be opened first.
  bool try_read(Connection& reader, const std::function<void(Database&)>& work, const Stop& stop)
      EXCLUDES(reader.mutex);

  void run(Database& database, const std::function<void()>& work, const Stop& stop);

  std::string path_;
  std::string vfs_;
  std::string lineage_;
  /// Declared first and so closed last: only the last connection folds the WAL into the file.
  Connection writer_;
  std::array<Connection, 2> readers_;
  std::atomic<std::size_t> reads_ = 0;
  std::atomic<bool> open_ = false;
  std::atomic<bool> damaged_ = false;
};

}  // namespace outboxd
