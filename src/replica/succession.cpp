#include "replica/succession.hpp"

#include "base/problem.hpp"
#include "replica/state.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

std::optional<ReplicaState> readable_state_of(Database& replaced) try {
  return ReplicaState::load(replaced);
} catch (const Problem&) {
  // It is damaged, or of a format that had no replica.
  return std::nullopt;
}

}  // namespace

void succeed_replaced_box(Database& restored, Database& replaced) {
  const auto last = readable_state_of(replaced);
  if (!last || last->branch.lineage != Branch::lineage_tag(read_property(restored, "history"))) return;
  // The rest is about data and box times that the restored database does not have.
  ReplicaState state{.branch = last->branch, .head = last->head, .tried = last->tried};
  // An upload that was under way may hold a record that is erased before the first snapshot.
  if (!state.tried.empty()) state.erased_at.emplace();
  state.save(restored);
}

}  // namespace outboxd
