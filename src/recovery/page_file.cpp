#include "recovery/page_file.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.hpp"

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

void write_page(const Descriptor& file, const std::string& path, std::uint32_t number, const std::string& page) {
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
      scan_(scan_wal(path_, file_, asks_index)),
      count_(static_cast<std::uint32_t>((file_bytes(path_) + page_bytes - 1) / page_bytes)) {
  count_ = scan_.is_size_known ? scan_.database_pages : std::max(count_, scan_.database_pages);
}

std::string PageFile::page(std::uint32_t number) const {
  if (number == 0 || number > count_) return std::string(page_bytes, '\0');
  const auto logged = scan_.pages.find(number);
  return logged == scan_.pages.end() ? file_((number - 1) * page_bytes, page_bytes) : log_(logged->second, page_bytes);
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
  if (ftruncate(file.get(), count_ * page_bytes) != 0) throw storage_problem("write " + path_, errno);
  sync_path(path_);
}

}  // namespace outboxd
