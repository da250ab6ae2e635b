// The format is described at https://www.sqlite.org/fileformat2.html#walformat and in walformat.html beside it.
#include "sqlite/file_format/wal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t header_bytes = 32;
constexpr std::int64_t frame_header_bytes = 24;
constexpr std::int64_t sector_bytes = 512;

using Sum = std::pair<std::uint32_t, std::uint32_t>;

template <typename Number>
Number native(std::string_view bytes, std::size_t at) {
  Number number = 0;
  std::memcpy(&number, bytes.data() + at, sizeof number);
  return number;
}

Sum sum_of(Sum sum, std::string_view bytes) {
  auto [first, second] = sum;
  const char* end = bytes.data() + bytes.size();
  for (const char* at = bytes.data(); at < end; at += 8) {
    std::uint64_t words = 0;
    std::memcpy(&words, at, sizeof words);
    first += static_cast<std::uint32_t>(words) + second;
    second += static_cast<std::uint32_t>(words >> 32) + first;
  }
  return {first, second};
}

Sum stored_sum(std::string_view bytes, std::size_t at) {
  return {big_endian(bytes, at, 4), big_endian(bytes, at + 4, 4)};
}
Sum frame_sum(Sum before, std::string_view header, std::string_view page) {
  return sum_of(sum_of(before, header.substr(0, 8)), page);
}

struct Frame {
  std::uint32_t page = 0;
  /// Not zero in the last frame of a commit.
  std::uint32_t database_pages = 0;
  /// It was written since the log last started over.
  bool is_current = false;
  /// Its checksum holds, and so it was written after the frame before it.
  bool is_sound = false;
  /// It is not sound, but the database has the page that it was written with.
  bool is_checkpointed = false;
};

class WalReader {
 public:
  WalReader(const std::string& path, const ReadBytes& database, std::int64_t page_bytes)
      : log_(bytes_of_file(path)),
        database_(database),
        page_bytes_(page_bytes),
        frames_(static_cast<std::size_t>(std::max<std::int64_t>(0, file_bytes(path) - header_bytes) / frame_bytes())) {
    const std::string header = log_(0, header_bytes);
    const Sum computed = sum_of({}, std::string_view(header).substr(0, 24));
    header_is_sound_ = big_endian(header, 0, 4) == 0x377F0682 && computed == stored_sum(header, 24);
    salt_ = header_is_sound_ ? native<std::uint64_t>(header, 16) : salt_of_first_frames();
    read_frames(stored_sum(header, 24), computed);
  }

  std::uint64_t salt() const { return salt_; }
  std::size_t frames() const { return frames_.size(); }
  bool header_is_sound() const { return header_is_sound_; }
  /// The header and the first frame are gone, and no commit ends in what is left.
  bool is_lost_from_start() const {
    return !header_is_sound_ && !frames_.empty() && !frames_.front().is_current && last_commit_within(frames()) == 0;
  }
  /// The frames before the first that SQLite refuses, and those of them that it replays.
  std::size_t accepted() const { return accepted_; }
  std::size_t replayed() const { return last_commit_within(accepted_); }

  std::size_t last_commit_within(std::size_t end) const {
    end = std::min(end, frames_.size());
    while (end > 0 && !ends_commit(end - 1)) --end;
    return end;
  }

  /// The end of the last commit that is whole, or that another was written after: that happens only once it is synced.
  std::size_t durable_end(bool trusting_database) const {
    std::size_t end = 0;
    bool is_whole = true;
    for (std::size_t at = 0; at < frames_.size(); ++at) {
      is_whole = is_whole && (frames_[at].is_sound || (trusting_database && frames_[at].is_checkpointed));
      if (!ends_commit(at)) continue;
      // No power cut tears the header, which is synced first. So what took that has taken the start of this commit.
      const bool shares_damage = end == 0 && !header_is_sound_;
      if (is_whole || shares_damage || (at + 1 < frames_.size() && frames_[at + 1].is_sound)) end = at + 1;
      is_whole = true;
    }
    return end;
  }

  /// A damaged frame is taken as it is, since the checksums of its rows tell which of them have suffered.
  WalScan replay(std::size_t end) const {
    WalScan scan;
    for (std::size_t at = 0; at < end; ++at) {
      const Frame& frame = frames_[at];
      if (!frame.is_current || frame.page == 0) continue;
      if (frame.is_sound || frame.page == scan.database_pages + 1)
        scan.database_pages = std::max(scan.database_pages, frame.page);
      if (frame.is_sound && frame.database_pages != 0) scan.database_pages = frame.database_pages;
      scan.is_size_known = scan.is_size_known || (frame.is_sound && frame.database_pages != 0);
      scan.pages[frame.page] = offset_of(at) + frame_header_bytes;
      if (frame.is_checkpointed) scan.pages.erase(frame.page);
    }
    return scan;
  }

  bool is_in_database(const WalScan& scan) const {
    return std::ranges::all_of(scan.pages, [&](const auto& each) {
      // A checkpoint leaves out the pages that the database has given back since.
      const bool is_cut_off = scan.is_size_known && each.first > scan.database_pages;
      return is_cut_off || log_(each.second, page_bytes_) == database_page(each.first);
    });
  }

  std::int64_t commits_between(std::size_t from, std::size_t end) const {
    std::int64_t commits = 0;
    for (; from < end; ++from) commits += ends_commit(from) ? 1 : 0;
    return commits;
  }

 private:
  std::int64_t frame_bytes() const { return frame_header_bytes + page_bytes_; }
  std::int64_t offset_of(std::size_t frame) const {
    return header_bytes + static_cast<std::int64_t>(frame) * frame_bytes();
  }
  std::string database_page(std::uint32_t page) const { return database_((page - 1) * page_bytes_, page_bytes_); }

  bool ends_commit(std::size_t at) const {
    const Frame& frame = frames_[at];
    // A power cut may leave a header that spans two sectors with the commit mark of an older frame.
    const bool may_be_torn = !frame.is_sound && offset_of(at) % sector_bytes > sector_bytes - frame_header_bytes;
    return frame.is_current && frame.database_pages != 0 && !may_be_torn;
  }

  std::uint64_t salt_of_first_frames() const {
    for (std::size_t at = 1; at < frames_.size(); ++at) {
      const std::string frame = log_(offset_of(at), frame_bytes());
      const Sum before = stored_sum(log_(offset_of(at - 1), frame_header_bytes), 16);
      if (big_endian(frame, 0, 4) != 0 &&
          frame_sum(before, frame, std::string_view(frame).substr(frame_header_bytes)) == stored_sum(frame, 16)) {
        return native<std::uint64_t>(frame, 8);
      }
    }
    return 0;
  }

  /// Each checksum goes on from the one before, of which either the stored or the computed one may be right.
  void read_frames(Sum stored, Sum computed) {
    for (std::size_t at = 0; at < frames_.size(); ++at) {
      const std::string header = log_(offset_of(at), frame_header_bytes);
      const Sum before = std::exchange(stored, stored_sum(header, 16));
      const int salt_flips = std::popcount(native<std::uint64_t>(header, 8) ^ salt_);
      if (salt_flips > 1 || salt_ == 0) continue;

      const std::string page = log_(offset_of(at) + frame_header_bytes, page_bytes_);
      const Sum computed_before = std::exchange(computed, frame_sum(before, header, page));
      if (accepted_ == at && header_is_sound_ && salt_flips == 0 && computed == stored) ++accepted_;
      Frame& frame = frames_[at];
      frame.is_current = true;
      frame.is_sound = computed == stored || frame_sum(computed_before, header, page) == stored;
      frame.page = big_endian(header, 0, 4);
      frame.database_pages = big_endian(header, 4, 4);
      frame.is_checkpointed =
          !frame.is_sound && frame.page != 0 && frame_sum(before, header, database_page(frame.page)) == stored;
    }
  }

  ReadBytes log_;
  const ReadBytes& database_;
  std::int64_t page_bytes_;
  std::vector<Frame> frames_;
  bool header_is_sound_ = false;
  std::uint64_t salt_ = 0;
  std::size_t accepted_ = 0;
};

/// What the log's index last said. It is never synced, so it may be behind the log but not ahead of it.
struct IndexHeader {
  std::uint64_t salt = 0;
  std::size_t committed = 0;
  std::size_t checkpointed = 0;
};

IndexHeader ask_index(const std::string& path) {
  const std::string index = bytes_of_file(path)(0, 100);
  // The header is kept twice.
  if (index.substr(0, 48) != index.substr(48, 48)) return {};
  return {native<std::uint64_t>(index, 32), native<std::uint32_t>(index, 16), native<std::uint32_t>(index, 96)};
}

}  // namespace

std::uint32_t big_endian(std::string_view bytes, std::size_t at, std::size_t count) {
  std::uint32_t number = 0;
  for (std::size_t each = at; each < at + count; ++each) {
    number = number << 8 | (each < bytes.size() ? static_cast<unsigned char>(bytes[each]) : 0U);
  }
  return number;
}

ReadBytes bytes_of_file(const std::string& path) {
  const auto file = std::make_shared<Descriptor>(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!*file && errno != ENOENT) throw storage_problem("read " + path, errno);
  return [file](std::int64_t offset, std::int64_t count) {
    std::string bytes(static_cast<std::size_t>(count), '\0');
    if (pread(file->get(), bytes.data(), bytes.size(), offset) < 0) std::ranges::fill(bytes, '\0');
    return bytes;
  };
}

WalScan scan_wal(const std::string& path, const ReadBytes& database, std::int64_t page_bytes, bool asks_index) {
  // First, since a server that is running moves it after the log.
  const IndexHeader told = asks_index ? ask_index(path + "-shm") : IndexHeader();
  if (!path_exists(path + "-wal")) {
    if (told.committed <= told.checkpointed) return {};
    return {.misleads = true, .damage = "outboxd.db-wal is gone, and with it the latest writes"};
  }
  const WalReader log(path + "-wal", database, page_bytes);
  // The header is synced before any frame is written, so no power cut leaves frames of which nothing can be known.
  if (log.is_lost_from_start()) {
    if (told.committed > 0 && told.committed == told.checkpointed) return {.misleads = true};
    return {.misleads = true, .damage = "outboxd.db-wal is damaged from its start, and the latest writes are lost"};
  }
  const std::size_t told_frames = told.salt == log.salt() ? told.committed : 0;
  const std::size_t end = std::max(log.durable_end(false), log.last_commit_within(told_frames));
  const std::size_t end_in_database = std::max(end, log.durable_end(true));

  // Part of a log that has been checkpointed would put old pages over new ones.
  if ((told_frames > log.replayed() && told.checkpointed == told_frames && end <= told_frames) ||
      (end_in_database > log.replayed() && told_frames <= end_in_database &&
       log.is_in_database(log.replay(end_in_database)))) {
    return {.misleads = true};
  }
  WalScan scan = log.replay(end);
  if (std::max(end, told_frames) <= log.replayed()) return scan;
  scan.misleads = true;
  const std::string place = log.header_is_sound() ? fmt::format("at frame {}", log.accepted() + 1) : "in its header";
  scan.damage = fmt::format("outboxd.db-wal is damaged {}, ", place);
  scan.damage += told_frames > end
                     ? fmt::format("and the writes in its last {} are lost",
                                   counted(static_cast<std::int64_t>(told_frames - end), "frame"))
                     : fmt::format("which may have cost writes of that commit. The {} after it can be read",
                                   counted(log.commits_between(log.accepted(), end - 1), "commit"));
  return scan;
}

}  // namespace outboxd
