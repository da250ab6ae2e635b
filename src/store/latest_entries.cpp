#include "store/latest_entries.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/units.hpp"

namespace outboxd {
namespace {

constexpr std::size_t bytes_max = 2 * mib;

}  // namespace

void LatestEntries::add(const Entry& entry) {
  open_bytes_ += sizeof(Entry) + entry.event.body.size() + entry.event.change.size();
  if (open_bytes_ <= bytes_max) open_.push_back(entry);
}

void LatestEntries::roll_back_to(Seq last) {
  while (!open_.empty() && open_.back().seq > last) open_.pop_back();
  if (open_.empty()) open_bytes_ = 0;
}

void LatestEntries::commit() {
  std::vector<Entry> entries = std::exchange(open_, {});
  const std::size_t bytes = std::min(std::exchange(open_bytes_, 0), bytes_max);
  const Lock lock(mutex_);
  if (committed_.empty()) {
    committed_.swap(entries);
    committed_bytes_ = bytes;
  } else if (committed_bytes_ + bytes <= bytes_max) {
    std::ranges::move(entries, std::back_inserter(committed_));
    committed_bytes_ += bytes;
  }
}

void LatestEntries::forget_all() {
  roll_back_to(Seq{});
  const Lock lock(mutex_);
  committed_ = {};
}

std::vector<Entry> LatestEntries::take(Seq after) {
  std::vector<Entry> entries;
  {
    const Lock lock(mutex_);
    if (committed_.empty() || committed_.front().seq > next(after)) return entries;
    entries.swap(committed_);
  }
  entries.erase(entries.begin(), std::ranges::upper_bound(entries, after, {}, &Entry::seq));
  std::size_t count = 0;
  while (count < entries.size() && entries[count].seq == next(after)) after = entries[count++].seq;
  entries.resize(count);
  return entries;
}

}  // namespace outboxd
