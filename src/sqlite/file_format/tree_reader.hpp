#pragma once

#include <functional>
#include <vector>

#include "sqlite/file_format/page_file.hpp"

namespace outboxd {

/// Reads the rows of a damaged database from its pages. SQLite gives up on a table at its first bad page, and on all
/// that hangs from a bad one. This goes on, and finds those again through the pointer map, which names every page's
/// parent. It never reads a free page, so nothing that was deleted comes back. No content of the file can mislead it
/// into reading a page twice or out of bounds.
///
/// SQLite's own recovery extension would do as much, but Debian's library has neither it nor the table that it needs.
class TreeReader {
 public:
  struct Visitor {
    /// `rowid` is zero in an index and in a table without one.
    std::function<void(std::int64_t rowid, SqlRow row)> row;
    /// Rows may be missing between the one before and the one after.
    std::function<void()> loss;
  };

  explicit TreeReader(const PageFile& file);

  /// The pages at which the pointer map says that a table or an index starts.
  std::vector<std::uint32_t> roots() const;
  /// Visits the rows of a table or an index in their order.
  void walk(std::uint32_t root, const Visitor& visitor) const;

 private:
  enum class Use : std::uint8_t { unknown, root, free, first_overflow, later_overflow, branch };

  struct Place {
    Use use = Use::unknown;
    std::uint32_t parent = 0;
  };

  class Page;
  struct Walk;

  void descend(std::uint32_t number, int depth, Walk& walk) const;
  std::vector<std::uint32_t> children_of(std::uint32_t number, const Page& page) const;
  std::vector<std::uint32_t> mapped_children(std::uint32_t parent, Use use) const;
  void read_overflow(std::string& payload, std::size_t bytes, std::uint32_t first) const;

  const PageFile& file_;
  /// By page number.
  std::vector<Place> places_;
  /// Page numbers, by their parent's.
  std::vector<std::uint32_t> by_parent_;
};

}  // namespace outboxd
