#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "base/problem.hpp"

namespace rocksdb {
class DB;
class Env;
class WriteBatch;
}  // namespace rocksdb

namespace outboxd {

/// The queue failed, and must be closed and opened again: after a full disk RocksDB does not reliably resume.
class QueueFailure : public Problem {
 public:
  QueueFailure(Code code, const std::string& detail, bool damaged) : Problem(code, detail), damaged(damaged) {}

  /// Opening it again will not do: it has to be rebuilt.
  bool damaged;
};

/// RocksDB, set up for a small box. Writes gather in one batch until `commit`, and reads do not see them before that.
/// One thread at a time, but for `sync` and `compact`. Every failure throws a `QueueFailure`.
class KeyStore {
 public:
  /// Returns false to end the scan.
  using Visit = std::function<bool(std::string_view key, std::string_view value)>;

  /// `env` may be null, for the system's.
  KeyStore(const std::string& path, rocksdb::Env* env);
  ~KeyStore();

  std::optional<std::string> get(std::string_view key);
  /// Visits the keys from `from` up to but not including `below`.
  void scan(std::string_view from, std::string_view below, const Visit& visit);
  void scan_backwards(std::string_view from, std::string_view below, const Visit& visit);

  void put(std::string_view key, std::string_view value);
  void erase(std::string_view key);
  /// For a key that was put exactly once. The two cancel out, and leave no tombstone to walk over.
  void erase_once_put(std::string_view key);
  void erase_range(std::string_view from, std::string_view below);

  /// Adds one to a counter without reading it, so that a commit that is lost takes its part of the count along.
  void count_up(std::string_view key);
  std::int64_t count_of(std::string_view key);

  bool has_uncommitted() const;
  /// Applies the batch, all or nothing. It then survives a kill, but not a power cut.
  void commit();
  /// Makes what is committed survive a power cut.
  void sync();
  /// Rewrites everything, to give back the space of what was erased.
  void compact();
  /// Reads every block of the table files, for its checksum. Any other read checks the blocks that it meets.
  void check_files();
  std::int64_t bytes_on_disk() const;

 private:
  void iterate(std::string_view from, std::string_view below, bool backwards, const Visit& visit);

  std::unique_ptr<rocksdb::DB> database_;
  std::unique_ptr<rocksdb::WriteBatch> batch_;
};

}  // namespace outboxd
