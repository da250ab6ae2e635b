#include "peers/kinship.hpp"

#include <algorithm>

namespace outboxd {
namespace {

/// The seq at which the caller's box ended that run, if it remembers it.
std::optional<Seq> end_of(const std::string& run, const up::Caller& caller) {
  const auto found = std::ranges::find(caller.earlier, run, &std::pair<std::string, Seq>::first);
  return found == caller.earlier.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Kinship kinship_of(const up::Caller& caller, const Peer& peer) {
  const up::Caller& holder = peer.holder;
  if (caller.lineage != holder.lineage) return Kinship::stranger;
  if (caller.run == holder.run) return Kinship::holder;
  // A restore jumps past all that it has lost, so none of its versions can pass for one of the holder's.
  const bool is_restored = caller.jumped > peer.reached;
  if (is_restored || end_of(holder.run, caller) >= peer.reached) {
    return caller.place == holder.place ? Kinship::successor : Kinship::heir;
  }
  const bool has_started_too_often_to_tell = caller.number - holder.number > std::ssize(caller.earlier);
  const bool was_refused = caller.run == peer.rival || end_of(peer.rival, caller);
  return has_started_too_often_to_tell && !was_refused && caller.began >= peer.reached ? Kinship::heir : Kinship::copy;
}

}  // namespace outboxd
