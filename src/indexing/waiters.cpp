#include "indexing/waiters.hpp"

#include <algorithm>

#include "delivery/dispatcher.hpp"
#include "domain/limits.hpp"
#include "maintenance/backfill.hpp"
#include "store/dead_letters.hpp"
#include "store/progress.hpp"
#include "store/records.hpp"

namespace outboxd {
namespace {

bool is_flowing(Dispatcher& dispatcher, DestinationId id) {
  bool flowing = false;
  dispatcher.inspect([&](const Lanes& lanes, Queue* /*queue*/) {
    const Lane* lane = lanes.find(id);
    flowing = lane != nullptr && lane->paused().empty() && lane->health().state() == Health::State::ok;
  });
  return flowing;
}

}  // namespace

bool Waiters::wait(Dispatcher& dispatcher, const std::vector<Written>& writes, Duration patience) try {
  if (active_ >= limits::waiters_max) return false;
  auto needs = needs_of(dispatcher, writes);
  refresh_doubtful(dispatcher, needs);

  // A record that an index no longer takes must be seen to have left it. That is worth a wait while the lane flows.
  std::vector<Need> awaited = needs;
  for (const auto& outlet : dispatcher.index_outlets()) {
    const Destination& index = outlet->destination;
    const auto taken = static_cast<std::size_t>(std::ranges::count(needs, index.id, &Need::destination));
    if (taken == writes.size() || !is_flowing(dispatcher, index.id)) continue;
    for (const auto& [key, seq, changed] : writes) {
      if (index.filter.takes_collection(key.collection)) awaited.push_back({index.id, key.subject(), seq});
    }
  }
  // A record that the write left unchanged may be owed by a later entry, as from a backfill.
  const Seq last = dispatcher.store().writer().last_seq();
  for (Need& need : awaited) need.seq = last;

  const bool met = !awaited.empty() && sleep_until_met(dispatcher, std::move(awaited), patience);
  return met && !needs.empty() && !any_given_up(dispatcher, needs);
} catch (const Problem&) {
  // The write is on disk, and its receipt must go out whatever else is wrong.
  return false;
}

std::vector<Waiters::Need> Waiters::needs_of(Dispatcher& dispatcher, const std::vector<Written>& writes) {
  std::vector<Need> needs;
  const auto indexes = dispatcher.index_outlets();
  if (indexes.empty()) return needs;
  const auto database = dispatcher.store().readers().for_api();
  for (const auto& [key, seq, changed] : writes) {
    const auto record = find_record(*database, key);
    for (const auto& outlet : indexes) {
      const Filter& filter = outlet->destination.filter;
      if (record ? filter.takes_record(key.collection, record->data.view()) : filter.takes_collection(key.collection)) {
        needs.push_back({outlet->destination.id, key.subject(), seq, changed});
      }
    }
  }
  return needs;
}

/// A write that changed nothing owes an index nothing, though the index may be newer than the record, or have lost it.
void Waiters::refresh_doubtful(Dispatcher& dispatcher, std::vector<Need>& needs) {
  if (std::ranges::all_of(needs, &Need::changed)) return;
  std::vector<Need*> doubtful;
  dispatcher.inspect([&](const Lanes& lanes, Queue* /*queue*/) {
    for (Need& need : needs) {
      const Lane* lane = need.changed ? nullptr : lanes.find(need.destination);
      if (lane != nullptr && (!lane->has_taken_since(need.seq) || lane->needs_reconcile())) doubtful.push_back(&need);
    }
  });
  if (doubtful.empty()) return;
  const auto refresh = [&](Transaction& transaction) {
    for (Need* need : doubtful) {
      append_refresh(transaction, need->destination, RecordKey::of_subject(need->subject));
      need->seq = transaction.last_seq();
    }
  };
  dispatcher.store().writer().write(refresh, {.adds_data = true, .weight = doubtful.size()});
}

bool Waiters::sleep_until_met(Dispatcher& dispatcher, std::vector<Need> needs, Duration patience) {
  std::unique_lock lock(mutex_);
  if (closed_ || waiters_.size() >= limits::waiters_max) return false;
  const auto waiter = waiters_.emplace(waiters_.end());
  waiter->unmet = std::move(needs);
  active_ = waiters_.size();
  dispatcher.bell().ring();

  waiter->woken.wait_for(lock, patience, [&] { return closed_ || waiter->hopeless || waiter->unmet.empty(); });
  const bool met = waiter->unmet.empty();
  waiters_.erase(waiter);
  active_ = waiters_.size();
  return met;
}

bool Waiters::any_given_up(Dispatcher& dispatcher, const std::vector<Need>& needs) {
  dispatcher.save_dead_letters();
  const auto database = dispatcher.store().readers().for_api();
  return std::ranges::any_of(needs, [&](const Need& need) {
    return died_with_another(*database, need.destination, need.subject, need.seq) ||
           was_discarded(*database, need.destination, need.seq);
  });
}

void Waiters::review(const Lanes& lanes, Seq cursor) {
  if (active_ == 0) return;
  const std::lock_guard lock(mutex_);
  for (Waiter& waiter : waiters_) {
    while (!waiter.unmet.empty() && !waiter.hopeless) {
      const Need& need = waiter.unmet.back();
      const Lane* lane = lanes.find(need.destination);
      waiter.hopeless = lane == nullptr;
      // A lane that is held may be amid a discard, which shows only once it is saved.
      if (lane == nullptr || need.seq > cursor || lane->holds > 0) break;
      const auto owed = lane->backlog()->first_of_group(need.subject);
      if (owed && owed->seq <= need.seq) break;
      waiter.unmet.pop_back();
    }
    if (waiter.unmet.empty() || waiter.hopeless) waiter.woken.notify_one();
  }
}

void Waiters::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  for (Waiter& waiter : waiters_) waiter.woken.notify_one();
}

}  // namespace outboxd
