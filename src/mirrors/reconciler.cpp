#include "mirrors/reconciler.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "delivery/dispatcher.hpp"
#include "mirrors/auditor.hpp"
#include "model/mirror.hpp"

namespace outboxd {
namespace {

constexpr Duration arrival_patience = 2s;

bool is_running(const std::shared_future<void>& job) {
  return job.valid() && job.wait_for(0s) != std::future_status::ready;
}

void refuse_what_it_cannot(const LaneState& lane, LostRecords lost) {
  const Mirror* mirror = lane.target->sink->mirror();
  if (mirror == nullptr) {
    throw Problem(code::destination_conflict, fmt::format("The destination {} is not a mirror", lane.name()),
                  "Use replay or backfill.");
  }
  if (lost == LostRecords::adopt && (lane.destination().traits().is_search_index || !mirror->can_list())) {
    throw Problem(code::destination_conflict, fmt::format("Records cannot be read back from {}, which is of kind {}",
                                                          lane.name(), lane.destination().traits().name));
  }
}

void tend(MirrorAuditor& auditor, const LaneState& index) try {
  name_this_thread("reconcile");
  auditor.run_once(index);
} catch (const std::exception& error) {
  log::error("{}: {}", index.name(), error.what());
}

}  // namespace

Reconciler::Reconciler(Store& store, Dispatcher& dispatcher) : store_(store), dispatcher_(dispatcher) {
  const Lock lock(mutex_);
  for (const LaneState& index : view_.mirror_lanes()) {
    if (index.destination().traits().is_local) upkeep_of(index.id()).auditor->audit(index);
  }
}

Reconciler::Upkeep& Reconciler::upkeep_of(DestinationId index) {
  Upkeep& upkeep = upkeeps_[index];
  if (!upkeep.auditor) upkeep.auditor = std::make_shared<MirrorAuditor>(store_, dispatcher_, stopping_);
  return upkeep;
}

Differences Reconciler::reconcile(const std::string& name, bool repair, LostRecords lost) {
  const LaneState mirror = view_.lane(name);
  refuse_what_it_cannot(mirror, lost);
  std::shared_ptr<MirrorAuditor> auditor;
  {
    const Lock lock(mutex_);
    auditor = upkeep_of(mirror.id()).auditor;
  }
  if (!mirror.target->sink->mirror()->can_list()) {
    const auto resent = auditor->resend(mirror, lost);
    if (resent) return {.resent = resent};
    throw Problem(code::destination_conflict,
                  fmt::format("Nothing was sent, since {} may hold newer versions that the box has lost", name),
                  R"(Save what you need from there. Then give "lost":"remove", or --lost remove, to overwrite them.)");
  }
  // Changes that are about to arrive are no differences, so a lane that is flowing gets a moment to deliver them.
  const Seq horizon = store_.writer().last_seq();
  const bool has_arrived = (view_.cursor_unless_troubled() >= horizon && view_.lane(name).tally.pending == 0) ||
                           view_.await_deliveries({{mirror.id(), horizon}}, arrival_patience);
  // A record whose removal is on its way would pass for lost, and come back.
  if (lost == LostRecords::adopt && !has_arrived) {
    throw Problem(code::destination_conflict,
                  fmt::format("Nothing was adopted, since {} is still owed deliveries", name),
                  "Try again once its backlog has drained.");
  }
  return auditor->compare(mirror, horizon, repair || lost != LostRecords::keep, lost);
}

void Reconciler::start_due() {
  const Lock lock(mutex_);
  // Asked first, so that a job that is seen to have ended is never judged by a state from before its end.
  std::vector<DestinationId> busy;
  for (const auto& [id, upkeep] : upkeeps_) {
    if (is_running(upkeep.job)) busy.push_back(id);
  }
  const std::vector<LaneState> indexes = view_.mirror_lanes();
  std::erase_if(upkeeps_, [&](const auto& each) {
    return std::ranges::count(busy, each.first) + std::ranges::count(indexes, each.first, &LaneState::id) == 0;
  });
  for (const LaneState& index : indexes) {
    Upkeep& upkeep = upkeep_of(index.id());
    if (stopping_ || std::ranges::count(busy, index.id()) > 0 || !upkeep.auditor->is_due(index)) continue;
    // Moved out when it runs, so that a job that has ended keeps no sink alive.
    upkeep.job = std::async(std::launch::async, [auditor = upkeep.auditor, due = std::optional(index)]() mutable {
      tend(*auditor, *std::exchange(due, std::nullopt));
    });
  }
}

void Reconciler::join() {
  std::vector<std::shared_future<void>> jobs;
  {
    const Lock lock(mutex_);
    for (const auto& [id, upkeep] : upkeeps_) jobs.push_back(upkeep.job);
  }
  for (const auto& job : jobs) {
    if (job.valid()) job.wait();
  }
}

}  // namespace outboxd
