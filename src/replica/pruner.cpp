#include "replica/pruner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "repair/inspection.hpp"
#include "replica/hidden_objects.hpp"
#include "replica/other_branches.hpp"
#include "sqlite/statement_check.hpp"
#include "store/store.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr Duration audit_interval = 24h;
constexpr Duration pause_max = 10min;
/// Each try surveys the whole database first, so they grow further apart, up to this many doublings.
constexpr int doublings_max = 5;
constexpr int failed_removals_tolerated = 2;
constexpr std::string_view trouble_property = "replica_not_pruned";

std::optional<std::string> load_trouble(Store& store) try {
  std::string text = read_property(*store.readers().for_worker(), trouble_property);
  return text.empty() ? std::nullopt : std::optional(std::move(text));
} catch (const Problem&) {
  // The next try finds it again.
  return std::nullopt;
}

}  // namespace

Pruner::Pruner(Store& store, const ReplicaSettings& settings, Shipper& shipper, std::unique_ptr<ObjectStore> objects,
               std::function<bool()> is_stopping)
    : store_(store),
      settings_(settings),
      shipper_(shipper),
      objects_(std::move(objects)),
      is_stopping_(std::move(is_stopping)),
      trouble_(load_trouble(store)),
      is_trouble_saved_(trouble_.get().has_value()) {}

Duration Pruner::run_once() {
  const Duration pause = std::min(pause_max, settings_.keep / 10);
  const ReplicaState state = shipper_.report().state;
  if (!state.has_base || state.snapshots.empty()) return std::min(pause, settings_.every);

  const BoxClock& clock = store_.clock();
  const auto oldest_needed = std::find_if(state.snapshots.rbegin(), state.snapshots.rend(), [&](const auto& snapshot) {
    return clock.age(snapshot.whole_at) >= settings_.keep;
  });
  const bool has_work = oldest_needed != state.snapshots.rend() && oldest_needed->first != pruned_before_;
  if (!has_work && audited_at_ && clock.now() < *audited_at_ + std::min(audit_interval, settings_.keep)) return pause;
  try {
    const std::int64_t first_needed = oldest_needed != state.snapshots.rend() ? oldest_needed->first : 0;
    if (audit(state, false)) {
      shipper_.forget_before(first_needed);
      audit_history(state, std::max(first_needed, state.snapshots.front().first));
      if (first_needed != 0) {
        prune(state, first_needed);
        purge(state, first_needed);
      }
      trouble_.set(std::nullopt);
    }
    // What had to be left is looked at again with the next audit.
    pruned_before_ = first_needed;
    failed_removals_ = 0;
    last_error_.clear();
  } catch (const Problem& problem) {
    if (std::exchange(last_error_, problem.what()) != problem.what() && !is_stopping_()) {
      log::warn("The replica cannot be pruned now: {}", problem.what());
    }
    audited_at_.reset();
  }
  save_trouble();
  return pause * (1 << std::min(failed_removals_, doublings_max));
}

bool Pruner::audit(const ReplicaState& state, bool reads) {
  const Chain chain(*objects_, state.branch, state.snapshots.back().first);
  audited_at_ = store_.clock().now();
  const Chain::Link* head = chain.find(state.head->number, state.head->id);
  // The shipper has seen to that, or will at its next look.
  if (head == nullptr) return false;
  std::string fault;
  if (head->base == nullptr) {
    fault = fmt::format("Object {} is missing", Chain::missing_before(*head));
  } else if (reads) {
    try {
      for (const Chain::Link* link : Chain::path_to(*head)) {
        fetch_content(*objects_, shipper_.keys(), link->name.text(state.branch));
      }
    } catch (const ObjectFault& found) {
      if (!is_about_the_object(found)) throw;
      fault = found.what();
    }
  }
  if (fault.empty()) return true;
  log::warn("The replica needs a new snapshot: {}", fault);
  shipper_.start_afresh();
  return false;
}

void Pruner::audit_history(const ReplicaState& state, std::int64_t from) {
  const std::int64_t until = state.snapshots.back().first;
  std::int64_t expected = std::max(from, state.lost_before);
  std::int64_t lost_before = 0;
  if (expected >= until) return;
  list_objects(*objects_, state.branch, expected, [&](const ObjectName& name, std::int64_t /*bytes*/) {
    if (name.number > expected) lost_before = std::min(name.number, until);
    expected = name.number + 1;
    return expected < until;
  });
  if (lost_before == 0) return;
  log::warn("The replica has lost some of its history: object {} is missing", lost_before - 1);
  shipper_.note_loss_before(lost_before);
}

void Pruner::prune(const ReplicaState& state, std::int64_t first_needed) {
  const Run spared = state.head->is_damaged ? last_undamaged(state.branch) : Run();
  // They had ended before this box's first snapshot, so they are older than `keep` whatever their names say. They go
  // oldest first, since a branch is known for an ancestor only by the one that follows it.
  const auto ancestors =
      state.head->is_damaged ? std::vector<Branch>() : OtherBranches::of(state.branch, *objects_).ancestors;
  bool has_older = false;
  list_before(state.branch, first_needed, spared, [&](const ObjectName& /*name*/) {
    has_older = true;
    return false;
  });
  if (!has_older && ancestors.empty()) return;
  // A stick may rot unnoticed. S3 looks after its objects, and a download from it may be dear.
  if (!is_data_sound() || (!settings_.location.is_s3() && !audit(state, true))) return;
  for (const Branch& branch : ancestors) remove_before(branch, state.branch.start, {});
  remove_before(state.branch, first_needed, spared);
}

Pruner::Run Pruner::last_undamaged(const Branch& branch) {
  Run found;
  std::int64_t start = 0;
  std::int64_t base = 0;
  list_objects(*objects_, branch, 0, [&](const ObjectName& name, std::int64_t /*bytes*/) {
    if (name.starts_snapshot) start = name.number;
    if (name.ends_snapshot) base = start;
    if (name.is_moment && !name.is_damaged) found = {base, name.number};
    return true;
  });
  return found;
}

bool Pruner::is_data_sound() {
  if (!store_.damage_signs().describe().empty()) return false;
  const auto database = store_.readers().open_another();
  const StatementCheck watch(*database, [this] {
    if (is_stopping_()) throw Problem(code::overloaded, "The server is stopping");
  });
  // The rows' checksums were checked as they were copied.
  const Survey found = survey(*database, Depth::pages);
  watch.throw_objection();
  if (!found.findings.empty()) database->report_damage(found.findings.front());
  return found.findings.empty();
}

void Pruner::list_before(const Branch& branch, std::int64_t number, Run spared,
                         const std::function<bool(const ObjectName&)>& visit) {
  list_objects(*objects_, branch, 0, [&](const ObjectName& name, std::int64_t /*bytes*/) {
    const bool is_spared = name.number >= spared.first && name.number <= spared.last;
    return name.number < number && (is_spared || visit(name));
  });
}

void Pruner::remove_before(const Branch& branch, std::int64_t number, Run spared) {
  std::int64_t removed = 0;
  list_before(branch, number, spared, [&](const ObjectName& name) {
    try_removal([&] { objects_->remove(name.text(branch)); });
    ++removed;
    return true;
  });
  if (removed > 0) log::info("Removed {} from the replica", counted(removed, "old object"));
}

void Pruner::purge(const ReplicaState& state, std::int64_t first_needed) {
  try_removal([&] {
    if (!objects_->may_keep_versions(state.head->text(state.branch))) return;
    const std::int64_t purged = purge_hidden_objects(*objects_, state.branch, first_needed);
    if (purged > 0) log::info("Removed the versions of {} from the replica", counted(purged, "old object"));
  });
}

void Pruner::try_removal(const std::function<void()>& removal) try {
  removal();
  failed_removals_ = 0;
} catch (const ObjectFault& fault) {
  if (fault.kind == ObjectFault::Kind::stopped) throw;
  if (++failed_removals_ > failed_removals_tolerated || fault.kind == ObjectFault::Kind::refused) {
    trouble_.set(fault.hint.empty() ? fault.what() : fmt::format("{}. {}", fault.what(), fault.hint));
  }
  throw;
}

void Pruner::save_trouble() try {
  const auto now = trouble_.get();
  // Not at each new wording, since a save is a change that has to be uploaded.
  if (now.has_value() == is_trouble_saved_) return;
  store_.writer().write(
      [&](Transaction& transaction) { write_property(transaction.database(), trouble_property, now.value_or("")); });
  is_trouble_saved_ = now.has_value();
} catch (const Problem& problem) {
  log::debug("Whether the replica can be pruned is not saved yet: {}", problem.what());
}

}  // namespace outboxd
