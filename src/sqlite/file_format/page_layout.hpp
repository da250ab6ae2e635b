// Which bytes of a page SQLite uses, by https://www.sqlite.org/fileformat2.html#b_tree_pages.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace outboxd {

/// Reads the bytes of a page from some place on. Past their end it gives zeros.
class PageCursor {
 public:
  explicit PageCursor(std::string_view bytes, std::size_t at = 0) : bytes_(bytes), at_(at) {}

  /// A big-endian number of `count` bytes.
  std::uint32_t number(int count);
  std::uint64_t varint();
  void skip(std::size_t count) { at_ += count; }
  std::size_t at() const { return at_; }

 private:
  std::string_view bytes_;
  std::size_t at_;
};

struct PageLayout {
  struct Span {
    std::size_t from = 0;
    std::size_t below = 0;
  };
  /// The part of a row that lies on a chain of pages of its own.
  struct Overflow {
    std::uint32_t first_page = 0;
    std::uint64_t bytes = 0;
  };

  /// In order: the gap in the middle, the insides of free blocks, and fragments.
  std::vector<Span> unused;
  std::vector<Overflow> overflows;

  /// Whether its first byte is that of a b-tree's page.
  static bool is_tree_page(std::string_view page, std::uint32_t number);
  /// Of a b-tree's page. Empty unless every byte is accounted for, so damage never makes a row pass for unused.
  static std::optional<PageLayout> read(std::string_view page, std::uint32_t number);
};

}  // namespace outboxd
