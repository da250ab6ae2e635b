#include "unit/simulation/harms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "sqlite/database.hpp"
#include "sqlite/file_format/wal.hpp"
#include "support/harm.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;

struct Page {
  std::size_t offset;
  std::size_t bytes;
};

/// It reads a copy, since SQLite would touch the files beside the original. False if that cannot be read.
bool scan_copy(const std::string& path, const char* sql, const std::function<void(const Rows&)>& visit) try {
  const TempFolder scratch;
  const std::string copy = scratch.path() + "/copy.db";
  fs::copy_file(path, copy);
  Database database(copy, Database::Access::read_only);
  for (Rows rows = database.query(sql); rows.next();) visit(rows);
  return true;
} catch (const Problem&) {
  return false;
}

/// The leaves that hold rows, by table or index.
std::map<std::string, std::vector<Page>> list_pages(const std::string& path) {
  std::map<std::string, std::vector<Page>> pages;
  const auto add = [&](const Rows& rows) {
    pages[rows.string(0)].push_back(
        {static_cast<std::size_t>(rows.integer(1)), static_cast<std::size_t>(rows.integer(2))});
  };
  const char* sql = "SELECT name, pgoffset, pgsize FROM dbstat WHERE pagetype = 'leaf' AND ncell > 0 AND pgoffset > 0";
  if (!scan_copy(path, sql, add)) pages.clear();
  return pages;
}

std::size_t below(Dice& dice, std::size_t limit) {
  return static_cast<std::size_t>(dice.below(static_cast<std::int64_t>(limit)));
}

/// Often one of its last, since a row's numbers tend to follow its name.
std::size_t any_byte_of_a_row(Dice& dice, const std::string& page) {
  constexpr std::size_t header_bytes = 8;
  std::set<std::size_t> starts{page.size()};
  for (std::size_t cell = 0; cell < big_endian(page, 3, 2) && header_bytes + 2 * cell + 2 <= page.size(); ++cell) {
    starts.insert(std::min<std::size_t>(big_endian(page, header_bytes + 2 * cell, 2), page.size() - 1));
  }
  if (starts.size() == 1) return 0;
  const auto start = std::next(starts.begin(), dice.below(std::ssize(starts) - 1));
  const std::size_t bytes = *std::next(start) - *start;
  return *start + bytes - 1 - below(dice, dice.one_in(2) ? std::min<std::size_t>(bytes, 6) : bytes);
}

std::string flip_in(Dice& dice, const std::string& path, std::size_t at, const std::string& table) {
  const auto bit = static_cast<unsigned>(dice.below(8));
  flip_bit(path, at, bit);
  return fmt::format("flipped bit {} at {}, in {}", bit, at, table);
}

/// Flips a bit `distance` bytes after the start of `text` in the table, or anywhere if that is not there.
std::string flip_by(Dice& dice, const std::string& path, const std::string& table, const std::string& text,
                    std::size_t distance) {
  auto pages = list_pages(path);
  const std::string file = read_file(path);
  for (const Page& page : pages[table]) {
    const std::size_t found = std::string_view(file).substr(page.offset, page.bytes).rfind(text);
    if (found != std::string::npos) return flip_in(dice, path, page.offset + found + distance, table);
  }
  return harm_table(dice, path);
}

}  // namespace

std::string harm_file(Dice& dice, const std::string& path) {
  const auto size = static_cast<std::size_t>(file_bytes(path));
  const auto way = size == 0 ? 9 : dice.below(10);
  std::size_t at = size == 0 ? 0 : below(dice, size);
  const char* verb = "flipped";
  if (way < 5) {
    // Most of a page is values or nothing, and its head is where a bit does most.
    if (way < 2) at = std::min(size - 1, at - at % 1024 + below(dice, 16));
    flip_bit(path, at, static_cast<unsigned>(dice.below(8)));
  } else if (way < 8) {
    const std::size_t block = dice.one_in(2) ? 512 : 4096;
    at -= at % block;
    const std::size_t bytes = std::min(block, size - at);
    overwrite(path, at, way == 7 ? SeededRandom(at).bytes(bytes) : std::string(bytes, '\0'));
    verb = way == 7 ? "tore" : "zeroed";
  } else if (way == 8) {
    fs::resize_file(path, at = dice.one_in(8) ? 0 : at);
    verb = "cut";
  } else {
    remove_path(path);
    verb = "removed";
  }
  return fmt::format("{} {} at {} of {}", verb, fs::path(path).filename().string(), at, size);
}

std::string harm_table(Dice& dice, const std::string& path) {
  const auto pages = list_pages(path);
  if (pages.empty()) return "";
  std::string name = dice.one_of({"records", "outbox", "counters", "index_entries", "", "", "", ""});
  if (!pages.contains(name)) name = dice.among(pages).first;
  const Page& page = dice.among(pages.at(name));
  if (dice.one_in(3)) {
    overwrite(path, page.offset, std::string(page.bytes, '\0'));
    return fmt::format("zeroed the page of {} at {}", name, page.offset);
  }
  const std::size_t at = page.offset + any_byte_of_a_row(dice, read_file(path).substr(page.offset, page.bytes));
  return flip_in(dice, path, at, name);
}

std::string harm_counter(Dice& dice, const std::string& path) {
  const std::string name = dice.one_of({"box_time", "box_time", "last_seq", "events_bytes", "pruned_through"});
  return flip_by(dice, path, "counters", name, name.size());
}

std::string harm_unique_key(Dice& dice, const std::string& path) {
  std::vector<std::string> keys;
  scan_copy(path, "SELECT key FROM index_entries JOIN record_indexes ON id = index_id WHERE is_unique",
            [&](const Rows& rows) { keys.push_back(rows.string(0)); });
  if (keys.empty()) return harm_table(dice, path);
  const std::string& key = dice.among(keys);
  return flip_by(dice, path, "index_entries", key, below(dice, key.size()));
}

}  // namespace outboxd::test
