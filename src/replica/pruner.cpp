#include "replica/pruner.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "recovery/inspection.hpp"
#include "recovery/watch.hpp"
#include "replica/neighbours.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr Duration audit_interval = 24h;
constexpr Duration pause_max = 10min;

}  // namespace

Pruner::Pruner(Store& store, const ReplicaSettings& settings, Shipper& shipper, std::unique_ptr<ObjectStore> objects,
               std::function<bool()> is_stopping)
    : store_(store),
      settings_(settings),
      shipper_(shipper),
      objects_(std::move(objects)),
      is_stopping_(std::move(is_stopping)) {}

Duration Pruner::run_once() {
  const Duration pause = std::min(pause_max, settings_.keep / 10);
  const ReplicaState state = shipper_.report().state;
  if (!state.has_base) return std::min(pause, settings_.every);

  const BoxClock& clock = store_.clock();
  const auto oldest_needed = std::find_if(state.snapshots.rbegin(), state.snapshots.rend(), [&](const auto& snapshot) {
    return snapshot.whole_at.age(clock) >= settings_.keep;
  });
  const bool has_work = oldest_needed != state.snapshots.rend() && oldest_needed->first != pruned_before_;
  if (!has_work && audited_at_ && clock.now() < *audited_at_ + std::min(audit_interval, settings_.keep)) return pause;
  try {
    if (audit(state) && oldest_needed != state.snapshots.rend()) prune(state, *oldest_needed);
    last_error_.clear();
  } catch (const Problem& problem) {
    if (std::exchange(last_error_, problem.what()) != problem.what() && !is_stopping_()) {
      log::warn("The replica cannot be pruned now: {}", problem.what());
    }
    audited_at_.reset();
  }
  return pause;
}

bool Pruner::audit(const ReplicaState& state) {
  const Chain chain(*objects_, state.branch, state.snapshots.back().first);
  audited_at_ = store_.clock().now();
  const Chain::Link* head = chain.find(state.head->number, state.head->id);
  if (head != nullptr && head->base != nullptr) return true;
  // The shipper has seen to it, or will at its next look.
  if (head == nullptr) return false;
  log::warn("Object {} is missing from the replica, so a snapshot starts", Chain::missing_before(*head));
  shipper_.start_afresh();
  return false;
}

void Pruner::prune(const ReplicaState& state, const ReplicaState::Snapshot& oldest_needed) {
  std::vector<Branch> forebears = Neighbours::of(state.branch, *objects_).forebears;
  std::erase_if(forebears, [&](const Branch& branch) { return !is_spent(branch); });
  bool has_older = false;
  list_objects(*objects_, state.branch, 0, [&](const ObjectName& name, std::int64_t /*bytes*/) {
    has_older = name.number < oldest_needed.first;
    return false;
  });
  // Damage is looked at again with the next audit.
  if ((has_older || !forebears.empty()) && is_data_sound()) {
    for (const Branch& branch : forebears) remove_before(branch, state.branch.start);
    remove_before(state.branch, oldest_needed.first);
  }
  pruned_before_ = oldest_needed.first;
}

bool Pruner::is_spent(const Branch& forebear) {
  const WallTime now = store_.clock().wall();
  bool is_recent = false;
  list_objects(*objects_, forebear, 0, [&](const ObjectName& name, std::int64_t /*bytes*/) {
    is_recent = name.time > now - settings_.keep && name.time <= now;
    return !is_recent;
  });
  return !is_recent;
}

bool Pruner::is_data_sound() {
  const auto database = store_.readers().open_another();
  if (!store_.suspicion().describe().empty() || !known_damage(*database).empty()) return false;
  const Watch watch(*database, [this] {
    if (is_stopping_()) throw Problem(code::overloaded, "The server is stopping");
  });
  // The rows' checksums were checked as they were copied.
  const Survey found = survey(*database, Depth::pages);
  watch.throw_objection();
  if (!found.findings.empty()) database->report_damage(found.findings.front());
  return found.findings.empty();
}

void Pruner::remove_before(const Branch& branch, std::int64_t number) {
  std::int64_t removed = 0;
  list_objects(*objects_, branch, 0, [&](const ObjectName& name, std::int64_t /*bytes*/) {
    if (name.number >= number) return false;
    objects_->remove(name.text(branch));
    ++removed;
    return true;
  });
  if (removed > 0) log::info("Removed {} from the replica", counted(removed, "old object"));
}

}  // namespace outboxd
