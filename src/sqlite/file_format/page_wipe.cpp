#include "sqlite/file_format/page_wipe.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "base/units.hpp"
#include "sqlite/database.hpp"
#include "sqlite/file_format/page_layout.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t step_bytes = 4 * mib;
constexpr std::int64_t log_header_bytes = 32;
constexpr std::int64_t frame_header_bytes = 24;

void check(int result) {
  if (result == SQLITE_OK) return;
  throw Problem(result == SQLITE_FULL ? code::disk_full : code::storage_error,
                fmt::format("SQLite: {}", sqlite3_errstr(result)));
}

/// One of a connection's own files: closing another descriptor would drop its locks.
class OwnFile {
 public:
  OwnFile(Database& database, int which) {
    check(sqlite3_file_control(database.handle(), "main", which, static_cast<void*>(&file_)));
  }

  std::int64_t size() const {
    sqlite3_int64 bytes = 0;
    if (is_open()) check(file_->pMethods->xFileSize(file_, &bytes));
    return bytes;
  }

  std::string read(std::int64_t offset, std::int64_t count) const {
    std::string bytes(static_cast<std::size_t>(count), '\0');
    const int result = file_->pMethods->xRead(file_, bytes.data(), static_cast<int>(count), offset);
    if (result != SQLITE_IOERR_SHORT_READ) check(result);
    return bytes;
  }

  void write(std::int64_t offset, const std::string& bytes) const {
    check(file_->pMethods->xWrite(file_, bytes.data(), static_cast<int>(bytes.size()), offset));
  }

  void sync() const {
    if (is_open()) check(file_->pMethods->xSync(file_, SQLITE_SYNC_NORMAL));
  }

 private:
  bool is_open() const { return file_ != nullptr && file_->pMethods != nullptr; }

  sqlite3_file* file_ = nullptr;
};

/// The pages of a database whose log is empty, for as long as nobody writes.
class Pages {
 public:
  explicit Pages(Database& database)
      : database_(database),
        file_(database, SQLITE_FCNTL_FILE_POINTER),
        size_(database.integer("PRAGMA page_size").value()),
        count_(static_cast<std::uint32_t>(database.integer("PRAGMA page_count").value())),
        has_maps_(database.integer("PRAGMA auto_vacuum") != 0),
        is_free_(count_ + 1) {
    read_free_list();
  }

  std::uint32_t count() const { return count_; }
  std::int64_t bytes_read() const { return bytes_read_; }
  void sync() const {
    if (has_written_) file_.sync();
  }

  void wipe(std::uint32_t number) {
    if (number == lock_page() || (has_maps_ && number == map_page_of(number))) return;
    const std::optional<Use> mapped = mapped_use(number);
    if (mapped && (mapped == Use::free) != is_free_[number]) fail(number);
    if (mapped == Use::first_overflow || mapped == Use::later_overflow) return;

    const std::string page = read(number);
    if (is_free_[number]) {
      const bool is_trunk = std::ranges::binary_search(trunks_, number);
      zero(number, page, {is_trunk ? 8 + 4 * std::size_t{PageCursor(page, 4).number(4)} : 0, page.size()});
    } else if (mapped || PageLayout::is_tree_page(page, number)) {
      // Any other page starts with a page's number, whose first byte is below 2 in a file of under 2^25 pages.
      const auto layout = PageLayout::read(page, number);
      if (!layout) fail(number);
      for (const PageLayout::Span span : layout->unused) zero(number, page, span);
      for (const PageLayout::Overflow& overflow : layout->overflows) wipe_end_of(overflow);
    }
  }

 private:
  /// What a pointer map says of a page. A database has such maps if it can give space back.
  enum class Use { root = 1, free, first_overflow, later_overflow, branch };

  [[noreturn]] void fail(std::uint32_t number) const {
    const std::string what = fmt::format("Page {} of the database makes no sense", number);
    database_.report_damage(what);
    throw DamagedPage(what);
  }

  std::string read(std::uint32_t number) {
    if (number == 0 || number > count_) fail(number);
    bytes_read_ += size_;
    return file_.read((number - 1) * size_, size_);
  }

  void zero(std::uint32_t number, std::string_view page, PageLayout::Span span) {
    const std::string_view bytes = page.substr(span.from, span.below - span.from);
    const auto first = bytes.find_first_not_of('\0');
    if (first == std::string_view::npos) return;
    file_.write((number - 1) * size_ + static_cast<std::int64_t>(span.from + first),
                std::string(bytes.size() - first, '\0'));
    has_written_ = true;
  }

  void read_free_list() {
    const std::string first_page = read(1);
    PageCursor header(first_page, 32);
    std::uint32_t trunk = header.number(4);
    const std::uint32_t expected = header.number(4);
    std::uint32_t found = 0;
    const auto add = [&](std::uint32_t number) {
      if (number < 2 || number > count_ || is_free_[number]) fail(number);
      is_free_[number] = true;
      ++found;
    };
    while (trunk != 0) {
      add(trunks_.emplace_back(trunk));
      const std::string page = read(trunk);
      PageCursor list(page);
      trunk = list.number(4);
      for (std::uint32_t leaves = list.number(4); leaves > 0; --leaves) add(list.number(4));
    }
    if (found != expected) fail(1);
    std::ranges::sort(trunks_);
    bytes_read_ = 0;
  }

  /// SQLite keeps its locks there, and stores nothing in it.
  std::uint32_t lock_page() const { return static_cast<std::uint32_t>(gib / size_ + 1); }

  std::uint32_t map_page_of(std::uint32_t number) const {
    if (number < 2) return 0;
    const auto stride = static_cast<std::uint32_t>(size_ / 5 + 1);
    const std::uint32_t map = (number - 2) / stride * stride + 2;
    return map == lock_page() ? map + 1 : map;
  }

  std::optional<Use> mapped_use(std::uint32_t number) {
    if (!has_maps_ || number == 1) return std::nullopt;
    const std::uint32_t map = map_page_of(number);
    if (map != map_number_) map_ = read(map_number_ = map);
    return static_cast<Use>(PageCursor(map_, 5 * std::size_t{number - map - 1}).number(1));
  }

  void wipe_end_of(const PageLayout::Overflow& overflow) {
    const auto room = static_cast<std::uint64_t>(size_ - 4);
    if (overflow.bytes % room == 0) return;
    std::uint32_t number = overflow.first_page;
    if (overflow.bytes / room >= count_) fail(number);
    for (auto full = overflow.bytes / room; full > 0; --full) number = PageCursor(read(number)).number(4);
    const std::string last = read(number);
    if (PageCursor(last).number(4) != 0 || is_free_[number] || !is_chained(overflow, number, room)) fail(number);
    zero(number, last, {4 + overflow.bytes % room, last.size()});
  }

  bool is_chained(const PageLayout::Overflow& overflow, std::uint32_t last, std::uint64_t room) {
    const Use expected = overflow.bytes < room ? Use::first_overflow : Use::later_overflow;
    return mapped_use(last).value_or(expected) == expected;
  }

  Database& database_;
  OwnFile file_;
  std::int64_t size_;
  std::uint32_t count_;
  bool has_maps_;
  std::vector<bool> is_free_;
  /// The free pages that list the others.
  std::vector<std::uint32_t> trunks_;
  std::uint32_t map_number_ = 0;
  std::string map_;
  std::int64_t bytes_read_ = 0;
  bool has_written_ = false;
};

}  // namespace

void PageWipe::note_log(Database& database) {
  if (owed_.empty()) return;
  const OwnFile log(database, SQLITE_FCNTL_JOURNAL_POINTER);
  const std::int64_t size = log.size();
  if (size < log_header_bytes) return;
  const std::string header = log.read(0, log_header_bytes);
  const std::int64_t frame_bytes = frame_header_bytes + PageCursor(header, 8).number(4);
  for (std::int64_t at = log_header_bytes; at + frame_bytes <= size; at += frame_bytes) {
    const std::string frame = log.read(at, frame_header_bytes);
    // A frame with another salt is left from before the log started over.
    if (frame.compare(8, 8, header, 16, 8) != 0) return;
    const std::size_t number = PageCursor(frame).number(4);
    if (number >= owed_.size()) owed_.resize(number + 1);
    if (!owed_[number]) ++owed_again_;
    owed_[number] = true;
  }
}

WipeStep PageWipe::step(Database& database) {
  note_log(database);
  std::size_t extra = std::exchange(owed_again_, 0);
  // After this the file alone is the database, and no reader has a snapshot in which other bytes are in use.
  const int result = sqlite3_wal_checkpoint_v2(database.handle(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  if (result == SQLITE_BUSY) return WipeStep::blocked;
  check(result);

  Pages pages(database);
  owed_.resize(pages.count() + 1, owed_.empty());
  std::int64_t limit = step_bytes;
  std::uint32_t number = 1;
  for (; number <= pages.count() && pages.bytes_read() < limit; ++number) {
    if (!owed_[number]) continue;
    pages.wipe(number);
    owed_[number] = false;
    if (extra == 0) continue;
    --extra;
    limit = pages.bytes_read() + step_bytes;
  }
  pages.sync();
  if (number <= pages.count()) return WipeStep::more;

  OwnFile(database, SQLITE_FCNTL_JOURNAL_POINTER).sync();
  // Its cache holds pages as they were, and would write them back.
  sqlite3_db_release_memory(database.handle());
  return WipeStep::done;
}

}  // namespace outboxd
