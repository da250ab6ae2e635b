#include "delivery/actions/controls.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "delivery/actions/find_event.hpp"
#include "delivery/dispatcher.hpp"
#include "delivery/progress_saver.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace {

constexpr Duration test_check_interval = 250ms;
constexpr std::int64_t discards_worth_compacting = 10'000;

/// Every entry before `before` that carries one of the events, in order.
std::vector<Seq> entries_of(Database& database, const std::vector<std::string>& event_ids, Seq before) {
  std::vector<Seq> entries;
  for (const std::string& id : event_ids) {
    const auto entry = find_event(database, id);
    if (!entry) continue;
    entries.push_back(entry->seq);
    for (const auto& [target, seq] : entries_that_repeat(database, entry->seq)) entries.push_back(seq);
  }
  std::erase_if(entries, [&](Seq seq) { return seq >= before; });
  std::ranges::sort(entries);
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
  return entries;
}

}  // namespace

void Controls::pause(const std::string& name) { set_paused(name, "It was paused on request"); }
void Controls::resume(const std::string& name) { set_paused(name, ""); }

void Controls::set_paused(const std::string& name, const std::string& reason) {
  steering_.set_paused(view_.lane(name).id(), reason);
  saver_.save();
  log::info("{}: {}", name, reason.empty() ? "resumed" : "paused");
}

void Controls::retry(const std::string& name) {
  steering_.end_waits(view_.lane(name).id());
  saver_.save();
}

TestResult Controls::test(const std::string& name) {
  const BoxClock& clock = store_.clock();
  const auto target = view_.lane(name).target;
  if (target->destination.traits().is_pulled) {
    throw Problem(code::destination_conflict,
                  fmt::format("Nothing is sent to {}, so there is nothing to test: its workers ask for events", name),
                  "Its status says when one last did.");
  }
  const JsonText data = json_object("destination", name);
  const auto event = std::make_shared<const Event>(Event::make({"outboxd.test", "outboxd/test", false, data.view()}, {},
                                                               random_.next(), clock.wall(), store_.source()));

  const auto inbox = std::make_shared<Inbox>();
  const Instant began = clock.now();
  const Sink::Cancel cancel = steering_.begin_test(*target->sink, event, inbox->done_for({}, 0));
  std::vector<Inbox::Arrival> arrivals;
  for (auto left = target->destination.timeout + 1s; left > 0ms && arrivals.empty(); left -= test_check_interval) {
    if (dispatcher_.is_stopping()) break;
    inbox->bell().sleep_at_most(test_check_interval);
    arrivals = inbox->take();
  }

  TestResult result{target->timed_out(), clock.now() - began};
  if (!arrivals.empty() && !arrivals.front().outcomes.empty()) result.outcome = arrivals.front().outcomes.front();
  target->make_fit_to_keep(result.outcome);
  steering_.end_test(target->destination.id, cancel, result.outcome.verdict == Verdict::delivered);
  return result;
}

std::int64_t Controls::discard(const DiscardRequest& request) {
  const DestinationId id = view_.lane(request.destination).id();
  auto suspension = steering_.suspend(id);
  const Seq last = store_.writer().last_seq();
  dispatcher_.catch_up(last);

  std::int64_t count = 0;
  if (request.event_ids) {
    const auto entries = entries_of(*store_.readers().for_api(), *request.event_ids, request.before);
    count = steering_.discard_entries(id, entries, request.dry_run);
    saver_.save();
  } else {
    SpanDiscard span(std::min(last, previous(request.before)), request.dry_run);
    for (bool more = true; more; saver_.save()) more = steering_.step_discard(id, span);
    count = span.count();
  }
  suspension.reset();
  if (request.dry_run) return count;
  log::warn("{}: {} deliveries discarded", request.destination, count);
  // A compaction rewrites what the others are still owed, too.
  std::int64_t left = 0;
  for (const LaneState& lane : view_.state().lanes) left += lane.tally.pending + lane.tally.delayed;
  if (count >= std::max(discards_worth_compacting, left / 4)) dispatcher_.pin_queue()->compact();
  return count;
}

}  // namespace outboxd
