#include "delivery/lane/loader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "delivery/queue/key_store.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

constexpr std::size_t recent_bytes_max = 2 * mib;

std::size_t bytes_of(const Entry& entry) { return sizeof(Entry) + entry.event.body.size() + entry.event.change.size(); }

}  // namespace

void RecentEntries::keep(std::shared_ptr<const Entry> entry) {
  if (!entries_.empty() && entry->seq <= entries_.back()->seq) return;
  bytes_ += bytes_of(*entry);
  entries_.push_back(std::move(entry));
  for (; bytes_ > recent_bytes_max; entries_.pop_front()) bytes_ -= bytes_of(*entries_.front());
}

std::shared_ptr<const Entry> RecentEntries::find(Seq seq) const {
  const auto found = std::ranges::lower_bound(entries_, seq, {}, &Entry::seq);
  return found != entries_.end() && (*found)->seq == seq ? *found : nullptr;
}

std::shared_ptr<const Entry> Loader::entry(Seq seq) {
  if (auto entry = recent_.find(seq)) return entry;
  auto stored = find_entry(database(), seq);
  if (!stored) {
    // Either store may be the damaged one.
    const std::string what = fmt::format("The queue owes entry {}, which is not stored", number(seq));
    database().report_damage(what);
    throw QueueFailure(code::storage_error, what, true);
  }
  return std::make_shared<const Entry>(std::move(*stored));
}

Database& Loader::database() {
  if (!lease_) {
    lease_ = readers_.for_lanes();
    // One snapshot for all that a lane sends at once keeps the page cache warm.
    lease_->run("BEGIN");
  }
  return *lease_;
}

}  // namespace outboxd
