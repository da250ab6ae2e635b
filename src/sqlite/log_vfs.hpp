#pragma once

#include <memory>
#include <string>

namespace outboxd {

/// A SQLite VFS that writes the log a block of the disk at a time. SQLite makes two system calls for each page, which
/// with small pages is a sixth of a transaction's time.
///
/// Only for a connection with `synchronous = FULL`: what was held back goes out with the commit's sync, before any
/// other connection hears of the commit. It must outlive the connection.
class LogVfs {
 public:
  /// `beneath` names the VFS that does the work; empty means the system's.
  explicit LogVfs(const std::string& beneath);
  ~LogVfs();

  const std::string& name() const { return name_; }

 private:
  struct Vfs;

  std::string name_;
  std::unique_ptr<Vfs> vfs_;
};

}  // namespace outboxd
