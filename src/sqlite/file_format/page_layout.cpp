#include "sqlite/file_format/page_layout.hpp"

#include <algorithm>

namespace outboxd {
namespace {

enum PageType : std::uint32_t { index_branch = 2, table_branch = 5, index_leaf = 10, table_leaf = 13 };

constexpr std::size_t file_header_bytes = 100;
constexpr std::size_t cell_bytes_min = 4;
constexpr std::size_t free_block_header_bytes = 4;

PageCursor header_of(std::string_view page, std::uint32_t number) {
  return PageCursor(page, number == 1 ? file_header_bytes : 0);
}

/// How much of a payload stays in its cell.
std::size_t local_bytes(std::uint64_t payload, std::uint32_t type, std::size_t page_size) {
  const std::size_t most = type == table_leaf ? page_size - 35 : (page_size - 12) * 64 / 255 - 23;
  if (payload <= most) return payload;
  const std::size_t least = (page_size - 12) * 32 / 255 - 23;
  const std::size_t filling = least + (payload - least) % (page_size - 4);
  return filling <= most ? filling : least;
}

/// Returns where the cell ends.
std::size_t read_cell(std::string_view page, std::uint32_t type, std::size_t at, PageLayout& layout) {
  PageCursor cell(page, at);
  if (type == index_branch || type == table_branch) cell.skip(4);
  const std::uint64_t payload = type == table_branch ? 0 : cell.varint();
  if (type == table_branch || type == table_leaf) cell.varint();
  const std::size_t local = local_bytes(payload, type, page.size());
  cell.skip(local);
  if (local < payload) layout.overflows.push_back({cell.number(4), payload - local});
  return std::max(cell.at(), at + cell_bytes_min);
}

}  // namespace

std::uint32_t PageCursor::number(int count) {
  std::uint32_t value = 0;
  for (; count > 0; --count, ++at_) value = value << 8 | (at_ < bytes_.size() ? std::uint8_t(bytes_[at_]) : 0);
  return value;
}

std::uint64_t PageCursor::varint() {
  constexpr int short_bytes_max = 8;
  std::uint64_t value = 0;
  std::uint32_t byte = 0x80;
  for (int taken = 0; taken < short_bytes_max && byte >= 0x80; ++taken) {
    byte = number(1);
    value = value << 7 | (byte & 0x7F);
  }
  return byte < 0x80 ? value : value << 8 | number(1);
}

bool PageLayout::is_tree_page(std::string_view page, std::uint32_t number) {
  const std::uint32_t type = header_of(page, number).number(1);
  return type == index_branch || type == table_branch || type == index_leaf || type == table_leaf;
}

std::optional<PageLayout> PageLayout::read(std::string_view page, std::uint32_t number) {
  if (!is_tree_page(page, number)) return std::nullopt;
  PageCursor header = header_of(page, number);
  const std::uint32_t type = header.number(1);
  const std::size_t first_free_block = header.number(2);
  const std::size_t cells = header.number(2);
  // Zero stands for 65536.
  const std::size_t content = ((header.number(2) - 1) & 0xFFFF) + 1;
  const std::size_t fragments = header.number(1);
  if (type == index_branch || type == table_branch) header.skip(4);

  struct Block {
    Span span;
    bool is_free = false;
  };
  PageLayout layout;
  std::vector<Block> blocks;
  blocks.reserve(cells + 1);
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const std::size_t at = header.number(2);
    blocks.push_back({{at, read_cell(page, type, at, layout)}});
  }
  for (std::size_t at = first_free_block; at != 0;) {
    PageCursor block(page, at);
    const std::size_t following = block.number(2);
    const std::size_t size = block.number(2);
    if (size < free_block_header_bytes || (following != 0 && following <= at)) return std::nullopt;
    blocks.push_back({{at, at + size}, true});
    at = following;
  }
  blocks.push_back({{page.size(), page.size()}});
  std::ranges::sort(blocks, {}, [](const Block& block) { return block.span.from; });

  if (header.at() > content) return std::nullopt;
  layout.unused.push_back({header.at(), content});
  std::size_t reached = content;
  std::size_t loose = 0;
  for (const auto& [span, is_free] : blocks) {
    if (span.from < reached || span.below > page.size()) return std::nullopt;
    if (span.from > reached) layout.unused.push_back({reached, span.from});
    if (is_free) layout.unused.push_back({span.from + free_block_header_bytes, span.below});
    loose += span.from - reached;
    reached = span.below;
  }
  return loose == fragments ? std::optional(std::move(layout)) : std::nullopt;
}

}  // namespace outboxd
