#include "sources/outboxd/batch.hpp"

#include <set>

#include "writes/copies.hpp"

namespace outboxd::follow {

void Batch::add(Change change) {
  bytes_ += change.bytes();
  changes_.push_back(std::move(change));
}

std::int64_t Batch::apply(Transaction& transaction, const std::string& source) const {
  // The owner's schema has judged them. One of ours could only stop the copy.
  CopyWriter writer(transaction, {.source = source, .checks_schema = false});
  // Each event that an erasure has emptied tells of it.
  std::set<std::string> erased;
  std::int64_t changed = 0;
  for (const Change& change : changes_) {
    const Record& record = change.record;
    const Copy copy{.key = {change.collection, record.id},
                    .created_at = record.created_at,
                    .updated_at = record.updated_at,
                    .data = change.removes() ? std::nullopt : std::optional(record.data.view()),
                    .erases = change.erases,
                    .notifies = !change.is_silent};
    if (change.erases && !erased.insert(copy.key.subject()).second) continue;
    if (copy.data && !erased.empty()) erased.erase(copy.key.subject());
    if (writer.store(copy)) ++changed;
  }
  return changed;
}

}  // namespace outboxd::follow
