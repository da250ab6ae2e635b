#include "delivery/lane/recent_entries.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "model/erased.hpp"

namespace outboxd {
namespace {

constexpr std::size_t bytes_max = 2 * mib;
/// A mirror takes thousands of records at once.
constexpr std::size_t bytes_with_versions_max = 4 * mib;

std::size_t bytes_of(const Entry& entry) { return sizeof(Entry) + entry.event.body.size() + entry.event.change.size(); }

bool holds_version(const Entry& entry) {
  return entry.event.seq == entry.seq && (entry.event.is_record("created") || entry.event.is_record("updated")) &&
         !is_erased(entry.event);
}

}  // namespace

void RecentEntries::see(Entry&& entry, Wanted wanted) {
  if (entry.event.about_record && !versions_.empty()) versions_.erase(entry.event.subject.value());
  const bool is_version = wanted.as_version && holds_version(entry);
  if (!wanted.as_event && !is_version) return;
  bytes_ += bytes_of(entry);
  const Event& event = entries_.emplace_back(std::make_shared<const Entry>(std::move(entry)))->event;
  if (is_version) versions_.emplace(event.subject.value(), &event);
  while (bytes_ > (versions_.empty() ? bytes_max : bytes_with_versions_max)) drop_oldest();
}

void RecentEntries::drop_oldest() {
  const Entry& oldest = *entries_.front();
  const auto version = oldest.event.subject ? versions_.find(*oldest.event.subject) : versions_.end();
  if (version != versions_.end() && version->second == &oldest.event) versions_.erase(version);
  bytes_ -= bytes_of(oldest);
  entries_.pop_front();
}

std::shared_ptr<const Entry> RecentEntries::find(Seq seq) const {
  const auto found = std::ranges::lower_bound(entries_, seq, {}, &Entry::seq);
  return found != entries_.end() && (*found)->seq == seq ? *found : nullptr;
}

const Event* RecentEntries::find_version(std::string_view subject) const {
  const auto found = is_caught_up_ ? versions_.find(subject) : versions_.end();
  return found == versions_.end() ? nullptr : found->second;
}

}  // namespace outboxd
