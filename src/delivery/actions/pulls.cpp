#include "delivery/actions/pulls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "delivery/dispatcher.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

using Guarded = Dispatcher::Guarded;

constexpr Duration wanted_check_interval = 250ms;
/// A lane passes over only so many deliveries at a time. This many turns look behind a million that have to wait.
constexpr int turns_max = 512;

Lane& pulled_lane(const Lanes& lanes, const std::string& name) {
  Lane& lane = lanes.named(name);
  if (lane.workers() != nullptr) return lane;
  throw Problem(code::destination_conflict,
                fmt::format("The destination {} is of kind {}, so the box sends its events itself", name,
                            lane.destination().traits().name),
                R"(Make one with {"kind":"pull"} for workers.)");
}

/// Visits the lease of each receipt that has one, once.
template <typename Visit>
ReceiptCount visit_leases(Lane& lane, const Receipts& receipts, const Visit& visit) {
  ReceiptCount count;
  std::set<std::string_view> seen;
  for (const std::string& receipt : receipts) {
    if (!seen.insert(receipt).second) continue;
    if (const Lease* lease = lane.workers()->leases().find(receipt)) {
      ++count.live;
      visit(*lease);
    } else {
      count.stale.push_back(receipt);
    }
  }
  return count;
}

ReceiptCount end_leases(Lane& lane, const Receipts& receipts, const Outcome& outcome, Instant now) {
  std::vector<Seq> entries;
  ReceiptCount count = visit_leases(lane, receipts, [&](const Lease& lease) { entries.push_back(lease.entry); });
  lane.end_leases(entries, outcome, now);
  return count;
}

std::size_t count_waiting(const Lanes& lanes) {
  std::size_t count = 0;
  for (const auto& lane : lanes) count += lane->workers() != nullptr ? lane->workers()->waiting() : 0;
  return count;
}

}  // namespace

template <typename Work>
void Pulls::change(const std::string& name, const Work& work) {
  const auto open = dispatcher_.pin_queue();
  const bool has_changed = dispatcher_.locked([&](Guarded& guarded) {
    Lane& lane = pulled_lane(guarded.lanes, name);
    Queue& queue = guarded.keeper.queue();
    const Instant now = store_.clock().now();
    lane.workers()->note_seen(now);
    lane.end_overdue(now);
    const bool result = work(lane, guarded);
    lane.journal_notes();
    queue.commit();
    return result;
  });
  dispatcher_.bell().ring();
  if (has_changed) sync(*open);
}

void Pulls::sync(Queue& queue) {
  const std::uint64_t ticket = ++syncs_asked_;
  const Lock lock(syncing_);
  if (syncs_served_ >= ticket) return;
  const std::uint64_t asked = syncs_asked_;
  try {
    queue.sync();
  } catch (const Problem& problem) {
    dispatcher_.note_failed_save(problem);
    throw;
  }
  syncs_served_ = asked;
}

Received Pulls::receive(const std::string& name, const ReceiveRequest& request) {
  const Seq written = store_.writer().last_seq();
  if (dispatcher_.locked([](Guarded& guarded) { return guarded.keeper.cursor(); }) < written) {
    dispatcher_.catch_up(written);
  }
  const auto ask = std::make_shared<Ask>();
  ask->events_max = request.events_max;
  ask->secret = static_cast<std::int64_t>(random_.next() >> 1);

  ReceiptCount acked;
  bool is_given = false;
  bool may_wait = false;
  bool has_more = true;
  try {
    for (int turn = 0; has_more && !is_given && turn < turns_max; ++turn) {
      change(name, [&](Lane& lane, Guarded& guarded) {
        const Instant now = store_.clock().now();
        if (turn == 0) {
          acked = end_leases(lane, request.ack, {.verdict = Verdict::delivered}, now);
          ask->lease = request.lease.value_or(lane.destination().timeout);
          lane.workers()->join_line(ask);
        }
        has_more = !dispatcher_.is_stopping() && !guarded.keeper.trouble() && lane.launch(now, false) <= now;
        is_given = !ask->given.empty();
        may_wait = lane.workers()->waiting() == 1 || count_waiting(guarded.lanes) <= limits::waiting_workers_max;
        return is_given || (turn == 0 && acked.live > 0);
      });
    }
    if (!is_given && request.wait > 0ms && !may_wait) {
      throw Problem(code::overloaded, fmt::format("{} workers are waiting already", limits::waiting_workers_max),
                    "Try again shortly, or run fewer workers that each take more.");
    }
    if (!is_given) await_events(name, request, ask);
  } catch (const Problem&) {
    leave_line(name, ask);
    recall(name, ask->given);
    throw;
  }
  return {std::move(ask->given), std::move(acked.stale)};
}

void Pulls::await_events(const std::string& name, const ReceiveRequest& request, const std::shared_ptr<Ask>& ask) {
  const BoxClock& clock = store_.clock();
  const Instant deadline = clock.now() + request.wait;
  const auto is_answered = [&](Guarded& guarded) {
    return !ask->given.empty() || !pulled_lane(guarded.lanes, name).workers()->is_in_line(ask);
  };
  for (Duration left = request.wait; left > 0ms; left = deadline - clock.now()) {
    ask->answered.sleep_at_most(std::min(left, wanted_check_interval));
    if (dispatcher_.is_stopping() || dispatcher_.locked(is_answered) || !request.is_wanted()) break;
  }
  change(name, [&](Lane& lane, Guarded& /*guarded*/) {
    lane.workers()->leave_line(ask);
    // The queue may have been opened anew, or the destination made anew, since they were lent.
    std::erase_if(ask->given,
                  [&](const LeasedEvent& item) { return lane.workers()->leases().find(item.receipt) == nullptr; });
    return !ask->given.empty();
  });
}

void Pulls::leave_line(const std::string& name, const std::shared_ptr<Ask>& ask) {
  dispatcher_.locked([&](Guarded& guarded) {
    const Lane* lane = guarded.lanes.find(name);
    if (lane != nullptr && lane->workers() != nullptr) lane->workers()->leave_line(ask);
  });
}

void Pulls::recall(const std::string& name, const std::vector<LeasedEvent>& items) {
  dispatcher_.locked([&](Guarded& guarded) {
    Lane* lane = guarded.lanes.find(name);
    if (lane == nullptr || lane->workers() == nullptr) return;
    for (auto item = items.rbegin(); item != items.rend(); ++item) {
      if (const Lease* lease = lane->workers()->leases().find(item->receipt)) lane->recall(lease->entry);
    }
  });
  dispatcher_.bell().ring();
}

ReceiptCount Pulls::ack(const std::string& name, const Receipts& receipts) {
  return end(name, receipts, {.verdict = Verdict::delivered});
}

ReceiptCount Pulls::nack(const std::string& name, const Receipts& receipts, const std::string& error, bool reject) {
  return end(name, receipts,
             {.verdict = reject ? Verdict::rejected : Verdict::failed,
              .error = error.empty() ? "The worker gave no reason" : error,
              .is_own_error = error.empty()});
}

ReceiptCount Pulls::end(const std::string& name, const Receipts& receipts, const Outcome& outcome) {
  ReceiptCount count;
  change(name, [&](Lane& lane, Guarded& /*guarded*/) {
    count = end_leases(lane, receipts, outcome, store_.clock().now());
    return count.live > 0;
  });
  return count;
}

ReceiptCount Pulls::extend(const std::string& name, const Receipts& receipts, std::optional<Duration> lease) {
  ReceiptCount count;
  change(name, [&](Lane& lane, Guarded& /*guarded*/) {
    const Instant until = store_.clock().now() + lease.value_or(lane.destination().timeout);
    count = visit_leases(lane, receipts, [&](Lease longer) {
      longer.until = until;
      lane.workers()->leases().put(longer);
    });
    return count.live > 0;
  });
  return count;
}

}  // namespace outboxd
