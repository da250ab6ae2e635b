#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace outboxd {

/// Gives `count` bytes of a file from `offset`, with zeros for whatever is missing or cannot be read.
using ReadBytes = std::function<std::string(std::int64_t offset, std::int64_t count)>;

/// Keeps the file open. Closing it drops every lock that this process has on the file.
ReadBytes bytes_of_file(const std::string& path);

std::uint32_t big_endian(std::string_view bytes, std::size_t at, std::size_t count);

/// What a write-ahead log holds. SQLite stops at the first frame that fails its checksum, says nothing, and then
/// overwrites the rest. This reads on.
struct WalScan {
  /// Where each page's last committed version lies in the log.
  std::map<std::uint32_t, std::int64_t> pages;
  /// The size of the database at the last commit. Unless it is known, the file may be larger.
  std::uint32_t database_pages = 0;
  bool is_size_known = false;
  /// SQLite must not see this log, as it would replay too little of it.
  bool misleads = false;
  /// What is wrong, unless nothing can have been lost. A torn last commit is no damage: it was never acknowledged.
  std::string damage;
};

/// Reads the log of the database at `path`. With `asks_index`, the `-shm` file is a witness to how far the log went;
/// that is only for a process that does not have the database open.
WalScan scan_wal(const std::string& path, const ReadBytes& database, std::int64_t page_bytes, bool asks_index);

}  // namespace outboxd
