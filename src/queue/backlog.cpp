// What a backlog holds: adding, removing and looking up deliveries. Claims are in backlog_claims.cpp.
#include "queue/backlog.hpp"

#include <algorithm>
#include <unordered_set>

#include "queue/queue.hpp"

namespace outboxd {
namespace {

constexpr std::size_t fresh_kept_max = 1024;
/// A lane that has not delivered within this time is not about to.
constexpr Duration unwritten_span_max = 250ms;
/// Bounds both memory and the stretch that a restart goes over again.
constexpr std::int64_t unwritten_seqs_max = 10'000;

}  // namespace

Backlog::Backlog(Queue& queue, DestinationId destination, const Tally& tally)
    : queue_(queue),
      destination_(destination),
      tally_(tally),
      written_through_(tally.newest),
      frontier_(tally.resume),
      fresh_is_whole_(!has_fresh()),
      waiting_(tally.heads) {}

// No subject holds a control character.
std::string Backlog::own_group(Seq seq) { return '\x01' + std::to_string(number(seq)); }

std::int64_t Backlog::add(std::vector<Owed> added, bool coalesce) {
  std::erase_if(added, [&](const Owed& owed) { return owed.seq <= tally_.newest || has_ended_already(owed); });
  std::size_t coalesced = 0;
  if (coalesce) {
    std::unordered_set<std::string> seen;
    coalesced =
        std::erase_if(added, [&](const Owed& owed) { return !seen.insert(owed.group).second || is_covered(owed); });
  }
  for (Owed& owed : added) {
    unwritten_.add(owed);
    if (tally_.pending++ == 0) oldest_from_ = owed.seq;
    tally_.pending_bytes += owed.bytes;
    tally_.newest = owed.seq;
    if (owed.seq < frontier_) continue;
    fresh_is_whole_ = fresh_is_whole_ && fresh_.size() < fresh_kept_max;
    if (fresh_is_whole_) fresh_.push_back(std::move(owed));
  }
  return static_cast<std::int64_t>(coalesced);
}

bool Backlog::has_ended_already(const Owed& owed) {
  if (!queue_.is_fanned_out_again(owed.seq)) return false;
  // Any other end would have had it written first.
  return owed.seq < tally_.resume ||
         std::ranges::count(queue_.attempts(owed.seq, destination_), Verdict::delivered, &Attempt::verdict) > 0;
}

Tally Backlog::written_tally() const {
  Tally written = tally_;
  written.newest = written_through_;
  written.pending -= unwritten_.count();
  written.pending_bytes -= unwritten_.bytes();
  return written;
}

bool Backlog::should_write_out(Seq cursor) const {
  return !unwritten_.empty() && (unwritten_.span() > unwritten_span_max ||
                                 number(cursor) - number(unwritten_.oldest().seq) > unwritten_seqs_max);
}

void Backlog::write_out() {
  if (unwritten_.empty()) return;
  // Each table's keys in order, which RocksDB inserts much faster.
  std::vector<std::pair<std::string, std::string>> by_group;
  unwritten_.drain([&](const Owed& owed) {
    by_group.emplace_back(key::by_group(destination_, owed.group, owed.seq), encode(owed));
    queue_.writer().put(key::by_age(destination_, owed.seq), by_group.back().second);
  });
  std::ranges::sort(by_group);
  for (const auto& [key, value] : by_group) queue_.writer().put(key, value);
  written_through_ = changing_tally().newest;
}

KeyStore& Backlog::deliveries() {
  write_out();
  return queue_.reader();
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
  if (!unwritten_.remove(owed.seq)) {
    queue_.writer().erase_once_put(key::by_age(destination_, owed.seq));
    queue_.writer().erase_once_put(key::by_group(destination_, owed.group, owed.seq));
    if (oldest_written_ && oldest_written_->seq == owed.seq) oldest_written_.reset();
  }
  Tally& tally = changing_tally();
  --tally.pending;
  tally.pending_bytes -= owed.bytes;
  if (owed.seq < frontier_) return;
  const auto kept = std::ranges::lower_bound(fresh_, owed.seq, {}, &Owed::seq);
  if (kept != fresh_.end() && kept->seq == owed.seq) fresh_.erase(kept);
}

Progress Backlog::checkpoint() {
  oldest();
  // A restart looks for nothing behind the frontier.
  if (!unwritten_.empty() && unwritten_.oldest().seq < frontier_) write_out();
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
  deliveries().scan(key::by_age(destination_, std::max(from, oldest_from_)),
                    key::by_age(destination_, next(tally_.newest)),
                    [&](std::string_view /*key*/, std::string_view value) { return visit(decode<Owed>(value)); });
}

std::optional<Owed> Backlog::find(Seq seq) {
  const auto value = deliveries().get(key::by_age(destination_, seq));
  return value ? std::optional(decode<Owed>(*value)) : std::nullopt;
}

std::optional<Owed> Backlog::oldest() {
  if (tally_.pending == unwritten_.count()) {
    return unwritten_.empty() ? std::nullopt : std::optional(unwritten_.oldest());
  }
  if (oldest_written_) return oldest_written_;
  scan({}, [&](Owed owed) {
    oldest_from_ = owed.seq;
    oldest_written_ = std::move(owed);
    return false;
  });
  return oldest_written_;
}

std::optional<Owed> Backlog::first_of_group(const std::string& group) {
  const auto head = head_of(group);
  auto found = group_between(group, head ? head->seq : frontier_, next(tally_.newest), 1);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<Owed> Backlog::group_between(const std::string& group, Seq from, Seq below, std::size_t count) {
  std::vector<Owed> found;
  if (from >= below) return found;
  deliveries().scan(key::by_group(destination_, group, from), key::by_group(destination_, group, below),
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
