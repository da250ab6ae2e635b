#include "delivery/lookup.hpp"

#include <algorithm>
#include <array>

#include "delivery/lane/payloads.hpp"
#include "model/erased.hpp"

namespace outboxd {
namespace {

/// Of several causes, the one that has to end first.
Wait wait_of(const Lane& lane, const Owed& owed, const std::optional<Head>& head, Instant now) {
  const Pace& pace = lane.pace();
  if (!pace.paused().empty()) return Wait::resume;
  if (head && (head->seq < owed.seq || (head->behind && head->due > now))) return Wait::earlier_event;
  if (pace.health().state() == Health::State::throttled) return Wait::throttle;
  // A sink's own limit, such as a mail recipient's, sets a time without a try.
  if (head && lane.backlog().due_of(*head) > now) return head->tries > 0 ? Wait::retry : Wait::rate_limit;
  if (pace.health().state() == Health::State::failing && lane.workers() == nullptr) return Wait::recovery;
  if (pace.opens_at(now) > now) return Wait::rate_limit;
  if (lane.workers() != nullptr) return Wait::worker;
  return now < lane.delay().due_since(owed) + lane.target()->shape.batch_wait ? Wait::batch : Wait::turn;
}

DeliveryTrace trace_owed(const Lane& lane, const Owed& owed, const BoxClock& clock) {
  if (lane.backlog().owed().is_delayed(owed)) {
    DeliveryTrace trace{.destination = lane.name(), .state = DeliveryState::delayed, .wait = Wait::delay};
    if (lane.pace().paused().empty()) trace.next_attempt_at = lane.delay().end_of(owed);
    return trace;
  }
  DeliveryTrace trace{lane.name(),
                      lane.flights().carries(owed.seq) ? DeliveryState::in_flight : DeliveryState::pending};
  const auto head = lane.backlog().head_of(owed.group);
  if (head && head->seq == owed.seq) trace.attempt_count = head->attempts;
  trace.wait = wait_of(lane, owed, head, clock.now());
  if (trace.wait == Wait::earlier_event) trace.behind = head.value().seq < owed.seq ? head->seq : head->behind;
  if (trace.state == DeliveryState::pending && lane.pace().paused().empty()) {
    trace.next_attempt_at =
        clock.wall_at(std::max(lane.pace().opens_at(clock.now()), head ? lane.backlog().due_of(*head) : Instant()));
  }
  return trace;
}

/// Says how the delivery ended, if the journal holds that. SQLite is told only by a save, which a full disk prevents.
bool find_unsaved_end(const std::vector<Change>& journal, DestinationId destination, Seq entry, DeliveryTrace& trace) {
  for (auto change = journal.rbegin(); change != journal.rend(); ++change) {
    if (change->destination != destination) continue;
    const auto* letter = std::get_if<DeadLetter>(&change->what);
    const auto* settled = std::get_if<Settled>(&change->what);
    const auto* span = std::get_if<DiscardedSpan>(&change->what);
    if (letter != nullptr && letter->entry == entry) {
      trace.state = DeliveryState::dead;
    } else if (settled != nullptr && settled->seq == entry && settled->discarded) {
      trace.state = is_by_delay(settled->drop) ? DeliveryState::dropped : DeliveryState::discarded;
      trace.drop = settled->drop;
    } else if (span != nullptr && span->first <= entry && entry <= span->last) {
      trace.state = DeliveryState::discarded;
    } else {
      continue;
    }
    return true;
  }
  return false;
}

}  // namespace

std::string_view name_of(DeliveryState state) {
  constexpr std::array<std::string_view, 8> names{"pending",   "in_flight",   "delivered", "dead",
                                                  "discarded", "unconfirmed", "delayed",   "dropped"};
  return names.at(static_cast<std::size_t>(state));
}

std::string_view name_of(Wait wait) {
  constexpr auto names = std::to_array<std::string_view>(
      {"turn", "resume", "earlier_event", "throttle", "recovery", "retry", "rate_limit", "batch", "delay", "worker"});
  return names.at(static_cast<std::size_t>(wait));
}

std::string_view reason_for(Drop drop) {
  constexpr auto reasons = std::to_array<std::string_view>(
      {"", "During the delay, the record was deleted", "During the delay, the record no longer matched",
       "During the delay, the record matched again", "The record was erased",
       "A later version of the record took its place"});
  return reasons.at(static_cast<std::size_t>(drop));
}

std::vector<Sighting> sight_event(const Lanes& lanes, Queue& queue, const BoxClock& clock, const Entry& entry,
                                  const Repeats& repeats) {
  std::vector<Sighting> sightings;
  std::optional<std::vector<Change>> journal;
  for (const auto& lane : lanes) {
    std::vector<Seq> entries;
    // Without its data, no filter can tell who was owed it.
    if (is_erased(entry.event) || lane->intake()->takes(entry)) entries.push_back(entry.seq);
    for (const auto& [target, seq] : repeats) {
      if (target == lane->id()) entries.push_back(seq);
    }
    if (entries.empty()) continue;

    Sighting& sighting = sightings.emplace_back(Sighting{{lane->name()}, lane->intake()});
    Owed latest = lane->intake()->delivery_of(entry);
    latest.seq = entries.back();
    if (const auto carrier = Payloads::of(lane->destination()).find_carrier(lane->backlog(), latest)) {
      sighting.trace = trace_owed(*lane, *carrier, clock);
    } else if (latest.seq <= queue.cursor()) {
      sighting.ended = std::move(latest);
    }
    for (const Seq seq : entries) {
      auto attempts = queue.attempts().list(seq, lane->id());
      sighting.last_verdict = attempts.empty() ? std::nullopt : std::optional(attempts.back().verdict);
      std::ranges::move(attempts, std::back_inserter(sighting.trace.attempts));
    }
    if (!sighting.ended || sighting.last_verdict == Verdict::delivered) continue;
    if (!journal) journal = queue.read_journal();
    if (find_unsaved_end(*journal, lane->id(), sighting.ended->seq, sighting.trace)) sighting.ended.reset();
  }
  return sightings;
}

std::vector<OwedDelivery> list_owed(const Lanes& lanes, const BoxClock& clock, const OwedQuery& query) {
  if (query.destination) lanes.named(*query.destination);
  std::vector<OwedDelivery> found;
  for (const auto& lane : lanes) {
    if (lane->name() < query.after.first || query.destination.value_or(lane->name()) != lane->name()) continue;
    const Seq from = lane->name() == query.after.first ? next(query.after.second) : Seq{};
    const Backlog& backlog = lane->backlog();
    const Seq gate = backlog.owed().gate();
    // A long stretch of the other state is not read through.
    const Seq below = query.state == DeliveryState::pending && !backlog.find_express() ? gate : seq_max;
    const auto keep = [&](const Owed& owed) {
      if (found.size() == query.limit || owed.seq >= below) return false;
      auto trace = trace_owed(*lane, owed, clock);
      if (query.state.value_or(trace.state) == trace.state) found.push_back({owed.seq, std::move(trace)});
      return true;
    };
    if (query.state != DeliveryState::in_flight) {
      backlog.owed().scan(query.state == DeliveryState::delayed ? std::max(from, gate) : from, keep);
      continue;
    }
    for (const Seq seq : lane->flights().entries()) {
      if (seq >= from) keep(lane->backlog().owed().find(seq).value());
    }
  }
  return found;
}

std::vector<Seq> settled_among(const Lanes& lanes, Seq cursor, std::vector<Seq> entries) {
  // A queue that was reopened has gone back, and does not know yet what the entries past its cursor owe.
  std::erase_if(entries, [&](Seq seq) { return seq > cursor; });
  for (const auto& lane : lanes) {
    if (entries.empty()) break;
    std::vector<Seq> owed;
    lane->backlog().owed().scan(entries.front(), [&](const Owed& each) {
      owed.push_back(each.seq);
      return each.seq < entries.back();
    });
    std::erase_if(entries, [&](Seq seq) { return std::ranges::binary_search(owed, seq); });
  }
  return entries;
}

}  // namespace outboxd
