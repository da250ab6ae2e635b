#include "delivery/relay.hpp"

#include <algorithm>

#include "store/outbox.hpp"
#include "store/progress.hpp"

namespace outboxd {
namespace {

constexpr std::size_t step_entries_max = 500;
constexpr std::size_t step_deliveries_max = 4000;
constexpr std::size_t step_bytes_max = mib;

using IsOwed = std::function<bool(const Lane&, const Owed&)>;

bool fan_out_some(LaneServices& services, Database& database, Queue& queue, const Lanes& lanes, const IsOwed& is_owed) {
  // Read before the entries, so that it is never ahead of them.
  Seq reached = services.store.writer().last_seq();
  std::vector<std::vector<Owed>> owed_by_lane(lanes.size());
  std::size_t entries = 0;
  std::size_t deliveries = 0;
  std::size_t bytes = 0;
  bool more = false;

  scan_entries(database, queue.cursor(), [&](Entry entry) {
    if (entry.seq > reached) return false;
    bool will_be_sent = false;
    for (std::size_t index = 0; index < lanes.size(); ++index) {
      const Lane& lane = lanes[index];
      if (!lane.takes(entry)) continue;
      Owed owed{entry.seq, lane.group_of(entry), entry.at, std::ssize(entry.event.body)};
      if (is_owed && !is_owed(lane, owed)) continue;
      owed_by_lane[index].push_back(std::move(owed));
      will_be_sent = will_be_sent || (!lane.destination().traits().is_index && lane.paused().empty());
      ++deliveries;
    }
    bytes += entry.event.body.size();
    more = ++entries == step_entries_max || deliveries >= step_deliveries_max || bytes >= step_bytes_max;
    if (more) reached = entry.seq;
    if (will_be_sent) services.recent.keep(std::make_shared<const Entry>(std::move(entry)));
    return !more;
  });

  for (std::size_t index = 0; index < lanes.size(); ++index) {
    Lane& lane = lanes[index];
    lane.metrics()->coalesced +=
        lane.backlog()->add(std::move(owed_by_lane[index]), lane.destination().traits().is_index);
  }
  queue.set_cursor(reached);
  return more;
}

}  // namespace

bool fan_out(LaneServices& services, Queue& queue, const Lanes& lanes) {
  if (queue.cursor() >= services.store.writer().last_seq()) return false;
  return fan_out_some(services, *services.store.readers().for_lanes(), queue, lanes, nullptr);
}

void rebuild_queue(LaneServices& services, Queue& queue, const Lanes& lanes, const Checkpoint& saved) {
  const auto database = services.store.readers().for_worker();
  std::map<DestinationId, SavedProgress> rules;
  Seq first = next(services.store.writer().last_seq());
  for (const Progress& progress : saved.progress) {
    first = std::min(first, rules.try_emplace(progress.destination, *database, progress).first->second.first());
    Backlog& backlog = queue.open_backlog(progress);
    scan_heads(*database, progress.destination, [&](const Head& head) {
      backlog.restore(head);
      if (backlog.tally().heads % step_entries_max == 0) queue.commit();
    });
  }
  queue.set_cursor(previous(first));
  const IsOwed is_owed = [&](const Lane& lane, const Owed& owed) {
    return rules.at(lane.id()).owes(owed.seq, owed.group);
  };
  while (fan_out_some(services, *database, queue, lanes, is_owed)) {
    queue.write_out_lingering();
    queue.commit();
  }
  // Going over an unwritten stretch after a restart would not know what was left out here.
  for (const auto& lane : lanes) lane->backlog()->write_out();
}

}  // namespace outboxd
