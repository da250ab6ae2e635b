#include "sqlite/pages_read_ahead.hpp"

#include <sqlite3.h>

#include <cstring>
#include <utility>

#include "base/units.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t block_bytes = 32 * kib;
/// A table's next page may lie a few further on.
constexpr std::int64_t skip_bytes_max = 4 * kib;

}  // namespace

/// The file's table of methods, and what has been read of it.
struct PagesReadAhead::File : sqlite3_io_methods {
  sqlite3_file* file;
  const sqlite3_io_methods* beneath;
  std::string block;
  sqlite3_int64 block_at = 0;
  sqlite3_int64 last_end = 0;

  static File& of(sqlite3_file* file) { return *const_cast<File*>(static_cast<const File*>(file->pMethods)); }

  static int read(sqlite3_file* file, void* into, int count, sqlite3_int64 offset) {
    File& self = of(file);
    const auto follows = [&](sqlite3_int64 end) { return offset >= end && offset - end <= skip_bytes_max; };
    if (const sqlite3_int64 end = self.block_at + std::ssize(self.block);
        offset < self.block_at || offset + count > end) {
      const bool is_in_order = follows(std::exchange(self.last_end, offset + count)) || follows(end);
      if (!is_in_order || count > block_bytes) return self.beneath->xRead(file, into, count, offset);
      self.block.resize(block_bytes);
      self.block_at = offset;
      if (self.beneath->xRead(file, self.block.data(), block_bytes, offset) != SQLITE_OK) {
        self.block.clear();
        return self.beneath->xRead(file, into, count, offset);
      }
    }
    std::memcpy(into, self.block.data() + (offset - self.block_at), static_cast<std::size_t>(count));
    return SQLITE_OK;
  }

  /// Each transaction begins with a lock. Until it ends, no page that it takes from the file changes.
  template <auto Method, typename... Arguments>
  static int forgetting(sqlite3_file* file, Arguments... arguments) {
    of(file).block.clear();
    return (of(file).beneath->*Method)(file, arguments...);
  }
};

PagesReadAhead::PagesReadAhead(Database& database) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(database.handle(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  file_ = std::make_unique<File>(File{*file->pMethods, file, file->pMethods});
  file_->xRead = File::read;
  file_->xLock = File::forgetting<&sqlite3_io_methods::xLock>;
  file_->xShmLock = File::forgetting<&sqlite3_io_methods::xShmLock>;
  file->pMethods = file_.get();
}

PagesReadAhead::~PagesReadAhead() { file_->file->pMethods = file_->beneath; }

}  // namespace outboxd
