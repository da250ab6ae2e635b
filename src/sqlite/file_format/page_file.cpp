#include "sqlite/file_format/page_file.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.hpp"
#include "sqlite/page_sizes.hpp"

namespace outboxd {
namespace {

ReadBytes bytes_of_connection(Database& database) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(database.handle(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  return [file](std::int64_t offset, std::int64_t count) {
    std::string bytes(static_cast<std::size_t>(count), '\0');
    const int result = file->pMethods->xRead(file, bytes.data(), static_cast<int>(count), offset);
    if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ) std::ranges::fill(bytes, '\0');
    return bytes;
  };
}

/// By the database's header or the log's, where no one bit can turn a size into another. Failing both, by whether the
/// heads of small pages stand where a large page would have none.
std::int64_t find_page_bytes(const ReadBytes& file, const ReadBytes& log) {
  for (const std::uint32_t claimed : {big_endian(file(16, 2), 0, 2), big_endian(log(8, 4), 0, 4)}) {
    if (claimed == small_page_bytes || claimed == large_page_bytes) return claimed;
  }
  int heads = 0;
  for (std::int64_t offset = 0; offset < 64 * small_page_bytes; offset += small_page_bytes) {
    const std::string head = file(offset, 7);
    const std::uint32_t content = big_endian(head, 5, 2);
    const bool is_head = std::string_view("\2\5\12\15").find(head[0]) != std::string_view::npos && head[3] == 0 &&
                         content > 0 && content <= small_page_bytes;
    if (is_head && offset % large_page_bytes != 0) ++heads;
  }
  return heads >= 4 ? small_page_bytes : large_page_bytes;
}

void write_page(const Descriptor& file, const std::string& path, std::uint32_t number, const std::string& page) {
  const std::int64_t page_bytes = std::ssize(page);
  const auto written = pwrite(file.get(), page.data(), page.size(), (number - 1) * page_bytes);
  if (written != page_bytes) throw storage_problem("write " + path, written < 0 ? errno : ENOSPC);
}

Descriptor open_to_write(const std::string& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file) throw storage_problem("write " + path, errno);
  return file;
}

}  // namespace

PageFile::PageFile(const std::string& path) : PageFile(path, bytes_of_file(path), true) {}

PageFile::PageFile(Database& database)
    : PageFile(sqlite3_db_filename(database.handle(), "main"), bytes_of_connection(database), false) {}

PageFile::PageFile(std::string path, ReadBytes file, bool asks_index)
    : path_(std::move(path)),
      file_(std::move(file)),
      log_(bytes_of_file(path_ + "-wal")),
      page_bytes_(find_page_bytes(file_, log_)),
      scan_(scan_wal(path_, file_, page_bytes_, asks_index)),
      count_(static_cast<std::uint32_t>((file_bytes(path_) + page_bytes_ - 1) / page_bytes_)) {
  count_ = scan_.is_size_known ? scan_.database_pages : std::max(count_, scan_.database_pages);
}

std::string PageFile::page(std::uint32_t number) const {
  if (number == 0 || number > count_) return std::string(static_cast<std::size_t>(page_bytes_), '\0');
  const auto logged = scan_.pages.find(number);
  return logged == scan_.pages.end() ? file_((number - 1) * page_bytes_, page_bytes_)
                                     : log_(logged->second, page_bytes_);
}

void PageFile::copy_to(const std::string& path) const {
  const Descriptor file = open_to_write(path);
  for (std::uint32_t number = 1; number <= count_; ++number) write_page(file, path, number, page(number));
  sync_path(path);
}

void PageFile::fold_log() const {
  const Descriptor file = open_to_write(path_);
  for (const auto& [number, offset] : scan_.pages) {
    if (number <= count_) write_page(file, path_, number, page(number));
  }
  if (ftruncate(file.get(), count_ * page_bytes_) != 0) throw storage_problem("write " + path_, errno);
  sync_path(path_);
}

}  // namespace outboxd
