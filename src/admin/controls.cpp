#include "admin/controls.hpp"

#include <algorithm>

#include "admin/trace.hpp"
#include "base/log.hpp"
#include "store/outbox.hpp"

namespace outboxd {
namespace {

/// How much is done under the dispatcher's lock at a time.
constexpr std::size_t chunk_size = 2000;
constexpr Duration test_check_interval = 250ms;
constexpr std::int64_t discards_worth_compacting = 10'000;

/// Keeps a lane from launching, while its backlog is changed in several steps.
class Hold {
 public:
  Hold(Dispatcher& dispatcher, const std::string& name) : dispatcher_(dispatcher) {
    dispatcher.inspect([&](const Lanes& lanes, Queue* /*queue*/) {
      Lane& lane = lanes.named(name);
      id_ = lane.id();
      ++lane.holds;
    });
  }

  Hold(const Hold&) = delete;

  ~Hold() {
    dispatcher_.inspect([&](const Lanes& lanes, Queue* /*queue*/) {
      if (Lane* lane = lanes.find(id_)) --lane->holds;
    });
    dispatcher_.bell().ring();
  }

  /// Repeats `step` while it returns true, saving after each.
  void in_steps(const std::function<bool(Lane&, Queue&)>& step) {
    for (bool more = true; more;) {
      dispatcher_.change([&](Lanes& lanes, Queue& queue) {
        Lane* lane = lanes.find(id_);
        more = lane != nullptr && step(*lane, queue);
      });
      dispatcher_.save();
    }
  }

 private:
  Dispatcher& dispatcher_;
  DestinationId id_{};
};

void discard_one(Lane& lane, const Owed& owed) {
  lane.abandon(owed.group);
  lane.backlog()->discard(owed);
  ++lane.metrics()->discarded;
}

std::int64_t discard_events(Dispatcher& dispatcher, Hold& hold, const DiscardRequest& request) {
  std::vector<Seq> entries;
  {
    const auto database = dispatcher.store().readers().for_api();
    for (const std::string& id : request.event_ids.value()) {
      const auto entry = find_event(*database, id);
      if (!entry) continue;
      entries.push_back(entry->seq);
      for (const auto& [target, seq] : entries_that_repeat(*database, entry->seq)) entries.push_back(seq);
    }
  }
  std::ranges::sort(entries);
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());

  std::int64_t count = 0;
  hold.in_steps([&](Lane& lane, Queue& queue) {
    for (const Seq seq : entries) {
      const auto owed = seq < request.before ? lane.backlog()->find(seq) : std::nullopt;
      if (!owed) continue;
      ++count;
      if (request.dry_run) continue;
      discard_one(lane, *owed);
      queue.journal({lane.id(), Settled{seq, true}});
    }
    return false;
  });
  return count;
}

std::int64_t discard_span(Hold& hold, const DiscardRequest& request, Seq last) {
  std::int64_t count = 0;
  std::optional<Seq> first;
  Seq from{};
  hold.in_steps([&](Lane& lane, Queue& queue) {
    std::vector<Owed> chunk;
    lane.backlog()->scan(from, [&](Owed owed) {
      if (owed.seq > last) return false;
      chunk.push_back(std::move(owed));
      return chunk.size() < chunk_size;
    });
    if (!chunk.empty()) from = next(chunk.back().seq);
    if (!chunk.empty() && !first) first = chunk.front().seq;
    count += std::ssize(chunk);
    const bool more = chunk.size() == chunk_size;
    if (request.dry_run || !first) return more;
    for (const Owed& owed : chunk) discard_one(lane, owed);
    queue.journal({lane.id(), DiscardedSpan{*first, more ? chunk.back().seq : last}});
    return more;
  });
  return count;
}

void set_paused(Dispatcher& dispatcher, const std::string& name, const std::string& reason) {
  dispatcher.change([&](Lanes& lanes, Queue& /*queue*/) {
    Lane& lane = lanes.named(name);
    lane.set_paused(reason);
    if (lane.health().state() == Health::State::failing) lane.end_wait();
  });
  dispatcher.save();
  log::info("{}: {}", name, reason.empty() ? "resumed" : "paused");
}

}  // namespace

void pause_destination(Dispatcher& dispatcher, const std::string& name) {
  set_paused(dispatcher, name, "It was paused on request");
}
void resume_destination(Dispatcher& dispatcher, const std::string& name) { set_paused(dispatcher, name, ""); }

void retry_now(Dispatcher& dispatcher, const std::string& name) {
  const Instant now = dispatcher.store().clock().now();
  Hold(dispatcher, name).in_steps([&](Lane& lane, Queue& /*queue*/) {
    lane.end_wait();
    return lane.backlog()->end_waits(now, chunk_size);
  });
}

TestResult test_destination(Dispatcher& dispatcher, const std::string& name) {
  const BoxClock& clock = dispatcher.store().clock();
  const auto outlet = dispatcher.outlet_of(name);
  const JsonText data = json_object("destination", name);
  const auto event =
      std::make_shared<const Event>(Event::make({"outboxd.test", "outboxd/test", false, data.view()}, {},
                                                dispatcher.random().next(), clock.wall(), dispatcher.store().source()));

  const auto inbox = std::make_shared<Inbox>();
  const Instant began = clock.now();
  Sink::Cancel cancel;
  // Under the lock, since a sink takes one call at a time.
  dispatcher.inspect(
      [&](const Lanes& /*lanes*/, Queue* /*queue*/) { cancel = outlet->sink->test(event, inbox->done_for({}, 0)); });
  std::vector<Inbox::Arrival> arrivals;
  for (auto left = outlet->destination.timeout + 1s; left > 0ms && arrivals.empty(); left -= test_check_interval) {
    if (dispatcher.is_stopping()) break;
    inbox->bell().sleep_at_most(test_check_interval);
    arrivals = inbox->take();
  }

  TestResult result{outlet->timed_out(), clock.now() - began};
  if (!arrivals.empty() && !arrivals.front().outcomes.empty()) {
    result.outcome = arrivals.front().outcomes.front();
  }
  outlet->make_fit_to_keep(result.outcome);
  dispatcher.inspect([&](const Lanes& lanes, Queue* /*queue*/) {
    if (cancel) cancel();
    Lane* lane = lanes.find(outlet->destination.id);
    if (lane != nullptr && result.outcome.verdict == Verdict::delivered) lane->note_success();
  });
  dispatcher.bell().ring();
  return result;
}

std::int64_t discard_deliveries(Dispatcher& dispatcher, const DiscardRequest& request) {
  Hold hold(dispatcher, request.destination);
  Seq cursor{};
  dispatcher.change([&](Lanes& /*lanes*/, Queue& queue) {
    dispatcher.catch_up();
    cursor = queue.cursor();
  });
  const std::int64_t count = request.event_ids
                                 ? discard_events(dispatcher, hold, request)
                                 : discard_span(hold, request, std::min(cursor, previous(request.before)));
  if (request.dry_run) return count;
  log::warn("{}: {} deliveries discarded", request.destination, count);
  if (count >= discards_worth_compacting) dispatcher.compact_queue();
  return count;
}

}  // namespace outboxd
