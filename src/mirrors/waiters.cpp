#include "mirrors/waiters.hpp"

#include <algorithm>

#include "delivery/lane/payloads.hpp"
#include "delivery/progress_saver.hpp"
#include "store/tables/dead_letters.hpp"
#include "store/tables/progress.hpp"
#include "store/tables/records.hpp"

namespace outboxd {

bool Waiters::wait(const std::vector<Written>& writes, Duration patience) try {
  std::vector<LaneState> indexes = view_.mirror_lanes();
  std::erase_if(indexes, [](const LaneState& mirror) { return !mirror.destination().traits().is_search_index; });
  if (indexes.empty()) return false;
  std::vector<Need> needs = needs_of(indexes, writes);
  refresh_doubtful(needs);

  // A record that the write left unchanged may be owed by a later entry, as from a backfill.
  const Seq last = store_.writer().last_seq();
  std::vector<Awaited> awaited;
  awaited.reserve(needs.size());
  for (const Need& need : needs) awaited.push_back({need.index->id(), last, need.subject});
  // A record that a mirror no longer takes must be seen to have left it. That is worth a wait while the lane flows.
  for (const LaneState& index : indexes) {
    if (std::ranges::count(needs, &index, &Need::index) == std::ssize(writes) || !index.is_flowing()) continue;
    for (const auto& [key, seq, changed] : writes) {
      if (index.destination().filter.takes_collection(key.collection))
        awaited.push_back({index.id(), last, key.subject()});
    }
  }

  const bool met = !awaited.empty() && view_.await_deliveries(std::move(awaited), patience);
  return met && !needs.empty() && !any_given_up(needs);
} catch (const Problem&) {
  // The write is on disk, and its receipt must go out whatever else is wrong.
  return false;
}

std::vector<Waiters::Need> Waiters::needs_of(const std::vector<LaneState>& indexes,
                                             const std::vector<Written>& writes) {
  std::vector<Need> needs;
  const auto database = store_.readers().for_api();
  for (const auto& [key, seq, changed] : writes) {
    const auto record = find_record(*database, key);
    for (const LaneState& index : indexes) {
      const Filter& filter = index.destination().filter;
      if (record ? filter.takes_record(key.collection, record->data.view()) : filter.takes_collection(key.collection)) {
        needs.push_back({&index, key.subject(), seq, changed});
      }
    }
  }
  return needs;
}

/// A write that changed nothing owes a mirror nothing, though the mirror may be newer than the record, or have lost it.
void Waiters::refresh_doubtful(std::vector<Need>& needs) {
  std::vector<Need*> doubtful;
  for (Need& need : needs) {
    if (!need.changed && (need.seq < need.index->filter_since || !need.index->reconcile_need.empty())) {
      doubtful.push_back(&need);
    }
  }
  if (doubtful.empty()) return;
  const auto refresh = [&](Transaction& transaction) {
    for (Need* need : doubtful) {
      append_refresh(transaction, need->index->id(), RecordKey::of_subject(need->subject));
      need->seq = transaction.last_seq();
    }
  };
  store_.writer().write(refresh, {.adds_data = true, .weight = doubtful.size()});
}

bool Waiters::any_given_up(const std::vector<Need>& needs) {
  saver_.save_dead_letters();
  const auto database = store_.readers().for_api();
  return std::ranges::any_of(needs, [&](const Need& need) {
    return died_with_another(*database, need.index->id(), need.subject, need.seq) ||
           (was_discarded(*database, need.index->id(), need.seq) &&
            why_dropped(*database, need.index->id(), need.seq) != Drop::redriven);
  });
}

}  // namespace outboxd
