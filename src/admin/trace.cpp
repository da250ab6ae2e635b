#include "admin/trace.hpp"

#include <algorithm>
#include <array>

#include "store/dead_letters.hpp"
#include "store/outbox.hpp"
#include "store/progress.hpp"

namespace outboxd {
namespace {

DeliveryTrace trace_owed(const Lane& lane, const Owed& owed, const BoxClock& clock) {
  DeliveryTrace trace{lane.name(), lane.is_in_flight(owed.seq) ? DeliveryState::in_flight : DeliveryState::pending};
  const auto head = lane.backlog()->head_of(owed.group);
  if (head && head->seq == owed.seq) trace.attempt_count = head->attempts;
  if (trace.state == DeliveryState::pending && lane.paused().empty()) {
    trace.next_attempt_at = clock.wall_at(std::max(lane.opens_at(clock.now()), head ? head->due : Instant()));
  }
  return trace;
}

/// The delivery that will carry the entry, if one is still owed. For an index that may be an earlier one.
std::optional<Owed> carrier_of(const Lane& lane, Seq seq, const std::string& group) {
  if (auto own = lane.backlog()->find(seq)) return own;
  if (!lane.destination().traits().is_index) return std::nullopt;
  const auto first = lane.backlog()->first_of_group(group);
  return first && first->seq < seq ? first : std::nullopt;
}

struct Ended {
  std::size_t trace;
  DestinationId destination;
  Seq entry;
  bool is_index;
  /// By its own attempts, which a rebuilt queue has lost.
  bool seen_delivered;
};

DeliveryState how_it_ended(Database& database, const Ended& ended, const Event& event) {
  if (is_dead(database, ended.destination, event.seq, ended.entry)) return DeliveryState::dead;
  if (ended.seen_delivered) return DeliveryState::delivered;
  if (ended.is_index && died_with_another(database, ended.destination, event.subject.value(), ended.entry)) {
    return DeliveryState::dead;
  }
  return was_discarded(database, ended.destination, ended.entry) ? DeliveryState::discarded : DeliveryState::delivered;
}

}  // namespace

std::string_view name_of(DeliveryState state) {
  constexpr std::array<std::string_view, 5> names{"pending", "in_flight", "delivered", "dead", "discarded"};
  return names.at(static_cast<std::size_t>(state));
}

std::optional<Entry> find_event(Database& database, std::string_view id) {
  const auto seq = seq_of_event_id(id);
  auto entry = seq ? find_entry(database, *seq) : std::nullopt;
  if (entry && entry->event.id() != id) entry.reset();
  return entry;
}

std::vector<DeliveryTrace> trace_event(Dispatcher& dispatcher, const Entry& entry) {
  Store& store = dispatcher.store();
  const auto repeats = entries_that_repeat(*store.readers().for_api(), entry.seq);
  std::vector<DeliveryTrace> traces;
  std::vector<Ended> ended;
  dispatcher.change([&](Lanes& lanes, Queue& queue) {
    for (const auto& lane : lanes) {
      std::vector<Seq> entries;
      if (lane->takes(entry)) entries.push_back(entry.seq);
      for (const auto& [target, seq] : repeats) {
        if (target == lane->id()) entries.push_back(seq);
      }
      if (entries.empty()) continue;

      DeliveryTrace trace{lane->name()};
      if (const auto owed = carrier_of(*lane, entries.back(), lane->group_of(entry))) {
        trace = trace_owed(*lane, *owed, store.clock());
      } else if (entries.back() <= queue.cursor()) {
        const auto attempts = queue.attempts(entries.back(), lane->id());
        ended.push_back({traces.size(), lane->id(), entries.back(), lane->destination().traits().is_index,
                         !attempts.empty() && attempts.back().verdict == Verdict::delivered});
      }
      for (const Seq seq : entries) {
        std::ranges::move(queue.attempts(seq, lane->id()), std::back_inserter(trace.attempts));
      }
      traces.push_back(std::move(trace));
    }
  });
  dispatcher.save_dead_letters();
  const auto database = store.readers().for_api();
  for (const Ended& each : ended) traces[each.trace].state = how_it_ended(*database, each, entry.event);
  return traces;
}

std::vector<OwedDelivery> list_owed(Dispatcher& dispatcher, const OwedQuery& query) {
  std::vector<OwedDelivery> found;
  dispatcher.change([&](Lanes& lanes, Queue& /*queue*/) {
    if (query.destination) lanes.named(*query.destination);
    for (const auto& lane : lanes) {
      if (lane->name() < query.after.first || query.destination.value_or(lane->name()) != lane->name()) continue;
      const Seq from = lane->name() == query.after.first ? next(query.after.second) : Seq{};
      const auto keep = [&](const Owed& owed) {
        if (found.size() == query.limit) return false;
        auto trace = trace_owed(*lane, owed, dispatcher.store().clock());
        if (query.state.value_or(trace.state) == trace.state) found.push_back({owed.seq, std::move(trace)});
        return true;
      };
      if (query.state != DeliveryState::in_flight) {
        lane->backlog()->scan(from, keep);
        continue;
      }
      for (const Seq seq : lane->entries_in_flight()) {
        if (seq >= from) keep(lane->backlog()->find(seq).value());
      }
    }
  });
  return found;
}

}  // namespace outboxd
