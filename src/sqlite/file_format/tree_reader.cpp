// The format is described at https://www.sqlite.org/fileformat2.html#b_tree_pages.
#include "sqlite/file_format/tree_reader.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <utility>

#include "base/units.hpp"

namespace outboxd {
namespace {

constexpr int depth_max = 20;
constexpr std::size_t columns_max = 64;
constexpr auto payload_bytes_max = static_cast<std::uint64_t>(64 * mib);

std::uint64_t take_varint(std::string_view bytes, std::size_t& at) {
  std::uint64_t number = 0;
  for (int taken = 0; taken < 8; ++taken) {
    const std::uint32_t byte = big_endian(bytes, at++, 1);
    number = number << 7 | (byte & 0x7F);
    if (byte < 0x80) return number;
  }
  return number << 8 | big_endian(bytes, at++, 1);
}

SqlValue take_value(std::string_view payload, std::size_t& at, std::uint64_t serial) {
  using Type = SqlValue::Type;
  if (serial == 8 || serial == 9) return {Type::integer, static_cast<std::int64_t>(serial - 8)};
  if (serial == 0 || serial == 10 || serial == 11) return {};
  constexpr std::array<std::size_t, 8> number_bytes{0, 1, 2, 3, 4, 6, 8, 8};
  const std::string_view bytes = payload.substr(at, serial < 8 ? number_bytes.at(serial) : (serial - 12) / 2);
  at += bytes.size();
  if (serial >= 12) return {serial % 2 == 0 ? Type::blob : Type::text, 0, std::string(bytes)};
  std::uint64_t number = big_endian(bytes, 0, 1) >= 0x80 ? ~std::uint64_t{0} : 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return {serial == 7 ? Type::real : Type::integer, static_cast<std::int64_t>(number)};
}

/// Empty if its header makes no sense.
SqlRow decode_row(std::string_view payload) {
  std::size_t header_at = 0;
  const std::uint64_t header_end = take_varint(payload, header_at);
  SqlRow row;
  if (header_end > payload.size()) return row;
  for (std::size_t at = header_end; header_at < header_end && row.size() < columns_max;) {
    row.push_back(take_value(payload, at, take_varint(payload, header_at)));
  }
  return row;
}

struct Cell {
  std::uint32_t child = 0;
  std::int64_t rowid = 0;
  std::size_t payload_bytes = 0;
  std::string_view local;
  std::uint32_t overflow = 0;
  /// What it takes of its page.
  std::size_t bytes = 0;
};

}  // namespace

class TreeReader::Page {
 public:
  Page(const PageFile& file, std::uint32_t number)
      : bytes_(file.page(number)), start_(number == 1 ? 100 : 0), type_(at(0, 1)) {}

  bool is_readable() const { return type_ == 2 || type_ == 5 || type_ == 10 || type_ == 13; }
  bool is_leaf() const { return type_ >= 10; }
  bool has_rowids() const { return type_ == 5 || type_ == 13; }
  std::uint32_t last_child() const { return at(8, 4); }

  std::size_t cells() const {
    const std::size_t content = at(5, 2);
    const std::size_t room =
        (content >= pointers_at() && content <= bytes_.size() ? content : bytes_.size()) - pointers_at();
    return is_readable() ? std::min<std::size_t>(at(3, 2), room / 2) : 0;
  }

  std::optional<Cell> cell(std::size_t index) const {
    const std::size_t first = big_endian(bytes_, pointers_at() + 2 * index, 2);
    if (first < pointers_at() || first >= bytes_.size()) return std::nullopt;
    Cell cell;
    std::size_t end = first;
    if (!is_leaf()) cell.child = big_endian(bytes_, std::exchange(end, end + 4), 4);
    const std::uint64_t payload_bytes = type_ == 5 ? 0 : take_varint(bytes_, end);
    if (has_rowids()) cell.rowid = static_cast<std::int64_t>(take_varint(bytes_, end));
    const std::size_t local = local_bytes(payload_bytes);
    if (payload_bytes > payload_bytes_max || end > bytes_.size()) return std::nullopt;
    cell.payload_bytes = payload_bytes;
    cell.local = std::string_view(bytes_).substr(end, local);
    if (local < payload_bytes) cell.overflow = big_endian(bytes_, end + local, 4);
    cell.bytes = std::max<std::size_t>(4, end + local + (local < payload_bytes ? 4 : 0) - first);
    return cell;
  }

  /// Whether cells that take so much, with the free space, fill the page. If not, some may have dropped out of it.
  bool adds_up(std::size_t cell_bytes) const {
    std::size_t counted = cell_bytes + at(7, 1);
    for (std::size_t before = 0, block = at(1, 2); block > before;) {
      counted += big_endian(bytes_, block + 2, 2);
      before = std::exchange(block, big_endian(bytes_, block, 2));
    }
    return at(5, 2) + counted == bytes_.size();
  }

 private:
  std::uint32_t at(std::size_t offset, std::size_t count) const { return big_endian(bytes_, start_ + offset, count); }
  std::size_t pointers_at() const { return start_ + (is_leaf() ? 8 : 12); }

  std::size_t local_bytes(std::uint64_t payload_bytes) const {
    const std::size_t most = has_rowids() ? bytes_.size() - 35 : (bytes_.size() - 12) * 64 / 255 - 23;
    const std::size_t least = (bytes_.size() - 12) * 32 / 255 - 23;
    if (payload_bytes <= most) return payload_bytes;
    const std::size_t filling = least + (payload_bytes - least) % (bytes_.size() - 4);
    return filling <= most ? filling : least;
  }

  std::string bytes_;
  std::size_t start_;
  std::uint32_t type_;
};

struct TreeReader::Walk {
  const Visitor& visitor;
  std::vector<bool> seen;
};

TreeReader::TreeReader(const PageFile& file) : file_(file), places_(file.count() + std::size_t{1}) {
  const auto places_per_map = static_cast<std::uint32_t>(file.page_bytes() / 5);
  // SQLite keeps its locks there, and stores nothing in it.
  const auto lock_page = static_cast<std::uint32_t>(gib / file.page_bytes() + 1);
  // Only a database with `auto_vacuum` has the map, whose first entry is a root's.
  const bool has_map = big_endian(file.page(1), 52, 4) != 0 || big_endian(file.page(2), 0, 1) == 1;
  for (std::uint32_t start = 2; has_map && start <= file.count(); start += places_per_map + 1) {
    const std::uint32_t number = start == lock_page ? start + 1 : start;
    const std::string map = file.page(number);
    for (std::uint32_t page = number + 1; page <= std::min(start + places_per_map, file.count()); ++page) {
      const std::size_t at = std::size_t{5} * (page - number - 1);
      const std::uint32_t use = big_endian(map, at, 1);
      if (use <= static_cast<std::uint32_t>(Use::branch))
        places_[page] = {static_cast<Use>(use), big_endian(map, at + 1, 4)};
    }
  }
  by_parent_.resize(places_.size());
  std::iota(by_parent_.begin(), by_parent_.end(), 0);
  std::ranges::sort(by_parent_, {}, [&](std::uint32_t page) { return std::pair(places_[page].parent, page); });
}

std::vector<std::uint32_t> TreeReader::roots() const { return mapped_children(0, Use::root); }

std::vector<std::uint32_t> TreeReader::mapped_children(std::uint32_t parent, Use use) const {
  std::vector<std::uint32_t> children;
  auto page =
      std::ranges::lower_bound(by_parent_, parent, {}, [&](std::uint32_t each) { return places_[each].parent; });
  for (; page != by_parent_.end() && places_[*page].parent == parent; ++page) {
    if (places_[*page].use == use) children.push_back(*page);
  }
  return children;
}

std::vector<std::uint32_t> TreeReader::children_of(std::uint32_t number, const Page& page) const {
  std::vector<std::uint32_t> named;
  if (page.is_readable() && !page.is_leaf()) {
    for (std::size_t index = 0; index < page.cells(); ++index) named.push_back(page.cell(index).value_or(Cell()).child);
    named.push_back(page.last_child());
  }
  std::vector<std::uint32_t> mapped = mapped_children(number, Use::branch);
  const auto is_mapped = [&](std::uint32_t child) { return std::ranges::binary_search(mapped, child); };
  const auto is_named = [&](std::uint32_t child) { return std::ranges::count(named, child) > 0; };
  // A child that the map denies is a fault of the map, unless the map knows one that the page has lost.
  if (std::ranges::all_of(mapped, is_named)) return named;
  // One that the page does not name is a fault of the map too, if the page is whole.
  if (!named.empty() && std::ranges::all_of(named, is_mapped) && mapped.size() == named.size() + 1) {
    std::size_t cell_bytes = 0;
    for (std::size_t index = 0; index < page.cells(); ++index) cell_bytes += page.cell(index).value_or(Cell()).bytes;
    if (page.adds_up(cell_bytes)) return named;
  }
  std::vector<std::pair<std::int64_t, std::uint32_t>> by_key;
  for (const std::uint32_t child : mapped) {
    const Page below(file_, child);
    by_key.emplace_back(below.cells() == 0 ? 0 : below.cell(0).value_or(Cell()).rowid, child);
  }
  std::ranges::sort(by_key);
  std::ranges::transform(by_key, mapped.begin(), [](const auto& each) { return each.second; });
  return mapped;
}

void TreeReader::read_overflow(std::string& payload, std::size_t bytes, std::uint32_t first) const {
  for (std::uint32_t number = first; payload.size() < bytes && number != 0 && number <= file_.count();) {
    const std::string page = file_.page(number);
    payload.append(page, 4, bytes - payload.size());
    const auto mapped = mapped_children(number, Use::later_overflow);
    number = mapped.size() == 1 ? mapped.front() : big_endian(page, 0, 4);
  }
  payload.resize(std::min(bytes, payload.size() + 2 * mib));
}

void TreeReader::descend(std::uint32_t number, int depth, Walk& walk) const {
  const Visitor& visitor = walk.visitor;
  if (number == 0 || number > file_.count() || walk.seen[number] || depth > depth_max) return visitor.loss();
  if (const Place place = places_[number]; depth > 0 && place.use != Use::unknown && place.parent == 0) {
    // It is free, or another tree's root. A map that has lost no more than a bit of the parent still says `branch`.
    if (place.use != Use::branch) return visitor.loss();
  }
  walk.seen[number] = true;
  const Page page(file_, number);
  // Two children in the map outweigh a page's own word that it is a leaf.
  const bool may_branch = !page.is_leaf() || !page.is_readable() || mapped_children(number, Use::branch).size() > 1;
  const auto children = may_branch ? children_of(number, page) : std::vector<std::uint32_t>();
  const bool holds_rows = page.is_readable() && (!page.has_rowids() || (page.is_leaf() && children.empty()));

  std::size_t cell_bytes = 0;
  for (std::size_t index = 0; index < std::max(children.size(), page.cells()); ++index) {
    if (index < children.size()) descend(children[index], depth + 1, walk);
    if (!holds_rows || index >= page.cells()) continue;
    const Cell cell = page.cell(index).value_or(Cell());
    cell_bytes += cell.bytes;
    std::string payload(cell.local);
    if (payload.size() < cell.payload_bytes) read_overflow(payload, cell.payload_bytes, cell.overflow);
    SqlRow row = decode_row(payload);
    row.empty() ? visitor.loss() : visitor.row(cell.rowid, std::move(row));
  }
  if (holds_rows ? !page.adds_up(cell_bytes) : children.empty()) visitor.loss();
}

void TreeReader::walk(std::uint32_t root, const Visitor& visitor) const {
  Walk walk{visitor, std::vector<bool>(places_.size())};
  descend(root, 0, walk);
}

}  // namespace outboxd
