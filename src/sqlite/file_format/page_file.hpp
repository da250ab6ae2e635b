#pragma once

#include <string>

#include "sqlite/database.hpp"
#include "sqlite/file_format/wal.hpp"

namespace outboxd {

/// The pages of a database as of the last commit in its log, read without SQLite and without changing anything.
/// Nobody may write to the database meanwhile.
class PageFile {
 public:
  /// For a database that this process does not have open.
  explicit PageFile(const std::string& path);
  /// Through a connection's own descriptor, since closing another would drop its locks.
  explicit PageFile(Database& database);

  std::int64_t page_bytes() const { return page_bytes_; }
  std::uint32_t count() const { return count_; }
  /// They are numbered from 1. Zeros for one that is missing or cannot be read.
  std::string page(std::uint32_t number) const;
  const WalScan& log() const { return scan_; }

  /// Writes every page to a new file, and syncs it.
  void copy_to(const std::string& path) const;
  /// Writes the log's pages into the database's own file, and syncs it. Doing it again changes nothing.
  void fold_log() const;

 private:
  PageFile(std::string path, ReadBytes file, bool asks_index);

  std::string path_;
  ReadBytes file_;
  ReadBytes log_;
  std::int64_t page_bytes_;
  WalScan scan_;
  std::uint32_t count_;
};

}  // namespace outboxd
