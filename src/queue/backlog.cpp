// What a backlog holds: adding, removing and looking up deliveries. Claims are in backlog_claims.cpp.
#include "queue/backlog.hpp"

#include <algorithm>
#include <unordered_set>

#include "queue/queue.hpp"

namespace outboxd {
namespace {

constexpr std::size_t fresh_kept_max = 512;

}  // namespace

Backlog::Backlog(Queue& queue, DestinationId destination, const Tally& tally)
    : queue_(queue),
      destination_(destination),
      tally_(tally),
      frontier_(tally.resume),
      fresh_is_whole_(!has_fresh()),
      waiting_(tally.heads) {}

// No subject holds a control character.
std::string Backlog::own_group(Seq seq) { return '\x01' + std::to_string(number(seq)); }

std::int64_t Backlog::add(std::vector<Owed> deliveries, bool coalesce) {
  std::erase_if(deliveries, [&](const Owed& owed) { return owed.seq <= tally_.newest; });
  std::size_t coalesced = 0;
  if (coalesce) {
    std::unordered_set<std::string> seen;
    coalesced = std::erase_if(deliveries,
                              [&](const Owed& owed) { return !seen.insert(owed.group).second || is_covered(owed); });
  }
  for (Owed& owed : deliveries) {
    const std::string value = encode(owed);
    queue_.writer().put(key::by_age(destination_, owed.seq), value);
    queue_.writer().put(key::by_group(destination_, owed.group, owed.seq), value);
    Tally& tally = changing_tally();
    if (tally.pending++ == 0) oldest_from_ = owed.seq;
    tally.pending_bytes += owed.bytes;
    tally.newest = owed.seq;
    if (owed.seq < frontier_) continue;
    fresh_is_whole_ = fresh_is_whole_ && fresh_.size() < fresh_kept_max;
    if (fresh_is_whole_) fresh_.push_back(std::move(owed));
  }
  return static_cast<std::int64_t>(coalesced);
}

bool Backlog::is_covered(const Owed& owed) {
  const Claim* claim = claim_of(owed.group);
  if (claim == nullptr) {
    if (waiting_ == 0 && fresh_is_whole_) return std::ranges::find(fresh_, owed.group, &Owed::group) != fresh_.end();
    return first_of_group(owed.group).has_value();
  }
  // A head that is taken has been read already, and would miss this change.
  return !claim->taken || !group_between(owed.group, next(claim->head.seq), seq_max, 1).empty();
}

void Backlog::refill_fresh() {
  scan(frontier_, [&](Owed owed) {
    fresh_.push_back(std::move(owed));
    return fresh_.size() < fresh_kept_max;
  });
  fresh_is_whole_ = fresh_.size() < fresh_kept_max;
}

void Backlog::remove(const Owed& owed) {
  queue_.writer().erase_once_put(key::by_age(destination_, owed.seq));
  queue_.writer().erase_once_put(key::by_group(destination_, owed.group, owed.seq));
  Tally& tally = changing_tally();
  --tally.pending;
  tally.pending_bytes -= owed.bytes;
  if (owed.seq < frontier_) return;
  const auto kept = std::ranges::lower_bound(fresh_, owed.seq, {}, &Owed::seq);
  if (kept != fresh_.end() && kept->seq == owed.seq) fresh_.erase(kept);
}

Progress Backlog::checkpoint() {
  if (tally_.pending > 0) oldest();
  for (auto& [group, claim] : claims_) {
    if (claim.changed_) file(claim);
  }
  if (!has_fresh() || tally_.pending == 0) {
    frontier_ = std::max({frontier_, next(queue_.cursor()), next(tally_.newest)});
    fresh_is_whole_ = true;
  }
  if (tally_.resume != frontier_) changing_tally().resume = frontier_;
  return {destination_, frontier_, tally_.delivered};
}

void Backlog::scan(Seq from, const std::function<bool(Owed)>& visit) {
  if (tally_.pending == 0) return;
  queue_.reader().scan(key::by_age(destination_, std::max(from, oldest_from_)),
                       key::by_age(destination_, next(tally_.newest)),
                       [&](std::string_view /*key*/, std::string_view value) { return visit(decode<Owed>(value)); });
}

std::optional<Owed> Backlog::find(Seq seq) {
  const auto value = queue_.reader().get(key::by_age(destination_, seq));
  return value ? std::optional(decode<Owed>(*value)) : std::nullopt;
}

std::optional<Owed> Backlog::oldest() {
  std::optional<Owed> first;
  scan({}, [&](Owed owed) {
    oldest_from_ = owed.seq;
    first = std::move(owed);
    return false;
  });
  return first;
}

std::optional<Owed> Backlog::first_of_group(const std::string& group) {
  const auto head = head_of(group);
  auto found = group_between(group, head ? head->seq : frontier_, next(tally_.newest), 1);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<Owed> Backlog::group_between(const std::string& group, Seq from, Seq below, std::size_t count) {
  std::vector<Owed> found;
  if (from >= below) return found;
  queue_.reader().scan(key::by_group(destination_, group, from), key::by_group(destination_, group, below),
                       [&](std::string_view /*key*/, std::string_view value) {
                         found.push_back(decode<Owed>(value));
                         return found.size() < count;
                       });
  return found;
}

std::optional<Head> Backlog::head_of(const std::string& group) {
  const Claim* claim = claim_of(group);
  return claim != nullptr ? claim->head : filed_head(group);
}

std::optional<Head> Backlog::filed_head(const std::string& group) {
  if (waiting_ == 0) return std::nullopt;
  const auto value = queue_.reader().get(key::head(destination_, group));
  return value ? std::optional(decode<Head>(*value)) : std::nullopt;
}

const Claim* Backlog::claim_of(const std::string& group) const {
  const auto found = claims_.find(group);
  return found == claims_.end() ? nullptr : &found->second;
}

Tally& Backlog::changing_tally() {
  tally_changed_ = true;
  return tally_;
}

}  // namespace outboxd
