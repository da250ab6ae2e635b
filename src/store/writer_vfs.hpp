#pragma once

#include <memory>
#include <string>

namespace outboxd {

/// A SQLite VFS that shortens the writer's turns. It joins a commit's writes to the log, which are otherwise two system
/// calls a page, and has the disk start on a large commit or checkpoint before its sync.
///
/// Only for a connection with `synchronous = FULL`: what was held back goes out with the commit's sync, before any
/// other connection hears of the commit. It must outlive the connection, which must be the last in this process to
/// close.
class WriterVfs {
 public:
  /// `beneath` names the VFS that does the work; empty means the system's.
  explicit WriterVfs(const std::string& beneath);
  ~WriterVfs();

  const std::string& name() const { return name_; }

 private:
  struct Vfs;

  std::string name_;
  std::unique_ptr<Vfs> vfs_;
};

}  // namespace outboxd
