#include "delivery/discards.hpp"

#include "base/expect.hpp"

namespace outboxd {
namespace {

constexpr std::size_t step_deliveries_max = 2000;

/// A mirror's delivery takes along the later changes that were merged into it.
std::optional<Seq> merged_through(const Lane& lane, const Queue& queue) {
  return lane.destination().traits().is_mirror ? std::optional(queue.cursor()) : std::nullopt;
}

}  // namespace

std::int64_t discard_entries(Lane& lane, Queue& queue, const std::vector<Seq>& entries, bool dry_run) {
  std::int64_t count = 0;
  for (const Seq seq : entries) {
    const auto owed = lane.backlog().owed().find(seq);
    if (!owed) continue;
    ++count;
    if (dry_run) continue;
    lane.discard(*owed);
    queue.journal({lane.id(), Settled{seq, true, Drop::none, merged_through(lane, queue)}});
  }
  return count;
}

bool SpanDiscard::step(Lane& lane, Queue& queue) {
  expect(lane.is_suspended(), "nothing is sent from a span that is being discarded");
  std::vector<Owed> chunk;
  lane.backlog().owed().scan(next_, [&](Owed owed) {
    if (owed.seq > last_) return false;
    chunk.push_back(std::move(owed));
    return chunk.size() < step_deliveries_max;
  });
  if (!chunk.empty()) next_ = next(chunk.back().seq);
  if (!chunk.empty() && !first_) first_ = chunk.front().seq;
  count_ += std::ssize(chunk);
  const bool more = chunk.size() == step_deliveries_max;
  if (dry_run_ || !first_) return more;
  for (const Owed& owed : chunk) {
    lane.discard(owed);
    if (const auto through = merged_through(lane, queue))
      queue.journal({lane.id(), Settled{owed.seq, true, Drop::none, through}});
  }
  queue.journal({lane.id(), DiscardedSpan{*first_, more ? chunk.back().seq : last_}});
  return more;
}

}  // namespace outboxd
