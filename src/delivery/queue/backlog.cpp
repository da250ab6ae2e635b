#include "delivery/queue/backlog.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/expect.hpp"
#include "delivery/queue/attempt_log.hpp"
#include "store/tables/jumps.hpp"

namespace outboxd {
namespace {

constexpr std::size_t fresh_kept_max = 1024;
/// How many followers one call passes over before other lanes get their turn.
constexpr int passed_over_max = 2048;
/// Waiting groups stay on disk while this many are ready in memory.
constexpr std::size_t ready_max = 1024;
constexpr char express_mark = '\x02';

}  // namespace

Backlog::Backlog(Tables& tables, DestinationId destination, Account& account)
    : tables_(tables),
      destination_(destination),
      account_(account),
      owed_(tables, destination, account),
      heads_(tables, destination, account),
      frontier_(tally().resume),
      ended_through_(tables.meta().reached),
      fresh_is_whole_(frontier_ > tally().newest),
      waiting_(tally().heads) {}

// No subject holds a control character.
std::string Backlog::own_group(Seq seq) { return '\x01' + std::to_string(number(seq)); }

std::string Backlog::express_group(const std::string& group) { return express_mark + group; }

std::optional<Owed> Backlog::find_express() const { return owed_.find_in_marked_group(express_mark); }

Seq Backlog::followers_below(const Claim& claim) const {
  return claim.head.group.starts_with(express_mark) ? seq_max : frontier_;
}

std::int64_t Backlog::add(std::vector<Owed> added, bool coalesce) {
  std::erase_if(added, [&](const Owed& owed) { return owed.seq <= tally().newest || has_ended_already(owed); });
  std::size_t coalesced = 0;
  if (coalesce) {
    std::unordered_set<std::string> seen;
    coalesced =
        std::erase_if(added, [&](const Owed& owed) { return !seen.insert(owed.group).second || can_coalesce(owed); });
  }
  for (Owed& owed : added) {
    // A damaged outbox may give its entries out of order.
    if (owed.seq <= tally().newest) continue;
    // In a rebuild: the frontier has passed it, so its delay had ended.
    if (owed.seq < frontier_) owed.delayed_from.reset();
    const bool is_express = owed.group.starts_with(express_mark);
    const bool needs_head = is_express && !head_of(owed.group);
    owed_.add(owed);
    if (is_express) owed_.write_out();
    if (needs_head) park(claim(owed));
    if (owed.seq < frontier_) continue;
    fresh_is_whole_ = fresh_is_whole_ && fresh_.size() < fresh_kept_max;
    if (fresh_is_whole_) fresh_.push_back(std::move(owed));
  }
  return static_cast<std::int64_t>(coalesced);
}

bool Backlog::has_ended_already(const Owed& owed) const {
  if (!tables_.is_fanned_out_again(owed.seq)) return false;
  // Any other end would have had it written first.
  return owed.seq < tally().resume || std::ranges::count(AttemptLog(tables_).list(owed.seq, destination_),
                                                         Verdict::delivered, &Attempt::verdict) > 0;
}

bool Backlog::can_coalesce(const Owed& owed) {
  const Claim* claim = claim_of(owed.group);
  const auto has_one_from = [&](Seq from) {
    return !owed_.list_group(owed.group, std::max(from, Seq{number(owed.seq) - jump_min + 1}), seq_max, 1).empty();
  };
  if (claim == nullptr) {
    const auto first = first_of(owed.group);
    return first && (!is_jump_apart(first->seq, owed.seq) || has_one_from(first->seq));
  }
  // A head that is taken has been read already, and would miss this change.
  return (!claim->taken && !is_jump_apart(claim->head.seq, owed.seq)) || has_one_from(next(claim->head.seq));
}

void Backlog::restore(const Head& head) {
  heads_.restore(head);
  ++waiting_;
}

Progress Backlog::prepare_save() {
  // Moves the start of later scans past what has ended.
  owed_.oldest();
  if (frontier_ > tally().newest || tally().pending == 0) {
    frontier_ = std::max({frontier_, next(tables_.cursor()), next(tally().newest)});
    fresh_is_whole_ = true;
  }
  Seq resume = frontier_;
  std::int64_t filed = 0;
  for (auto& [group, slot] : claims_) {
    if (!slot.filed && slot.head.seq > ended_through_ && slot.head.seq >= tally().resume) {
      resume = std::min(resume, slot.head.seq);
      continue;
    }
    if (slot.changed) file(slot);
    ++filed;
  }
  expect(waiting_ + filed == tally().heads, "every filed head is either claimed or waiting");
  // A restart looks for nothing behind the saved frontier.
  if (!owed_.unwritten().empty() && owed_.unwritten().oldest().seq < resume) owed_.write_out();
  if (tally().resume != resume) account_.change_tally().resume = resume;
  return {destination_, resume, tally().delivered};
}

void Backlog::count_delivered(std::int64_t count) {
  account_.change_tally().delivered += count;
  tables_.set_unsaved(true);
}

Claim* Backlog::take_ready() {
  if (ready_.empty()) return nullptr;
  Claim* claim = ready_.front();
  ready_.pop_front();
  expect(!claim->taken && claim->run.size() == 1, "a ready group is free, and has its head alone in hand");
  claim->taken = true;
  return claim;
}

Claim* Backlog::take_fresh() {
  for (int passed = 0; passed < passed_over_max && has_fresh(); ++passed) {
    if (fresh_.empty() && !fresh_is_whole_) refill_fresh();
    if (fresh_.empty() || fresh_.front().seq >= owed_.gate()) {
      frontier_ = std::min(next(tally().newest), owed_.gate());
      break;
    }
    Owed owed = std::move(fresh_.front());
    fresh_.pop_front();
    frontier_ = next(owed.seq);
    if (const auto busy = claims_.find(owed.group); busy != claims_.end()) {
      busy->second.may_have_followers = true;
    } else if (!waiting_head(owed.group)) {
      return &claim(std::move(owed));
    }
  }
  return nullptr;
}

void Backlog::refill_fresh() {
  owed_.scan(frontier_, [&](Owed owed) {
    fresh_.push_back(std::move(owed));
    return fresh_.size() < fresh_kept_max;
  });
  fresh_is_whole_ = fresh_.size() < fresh_kept_max;
}

Claim* Backlog::take_due(Instant time) {
  while (waiting_ > 0 && due_from_.first <= time && ready_.size() < ready_max) {
    std::optional<std::string> first;
    heads_.scan_by_due(due_from_, [&](HeadRows::Turn turn, const std::string& group) {
      due_from_ = turn;
      if (!claims_.contains(group)) first = group;
      return !first;
    });
    const auto head = first ? waiting_head(*first) : std::nullopt;
    if (!head) throw QueueFailure(code::storage_error, "The queue has lost a waiting delivery", true);
    if (head->due > time) break;
    if (Claim* claim = claim_filed(*head)) return claim;
  }
  return nullptr;
}

Claim* Backlog::take_woken() {
  if (!is_waking()) return nullptr;
  std::optional<Head> woken;
  int passed = 0;
  heads_.scan_by_due(std::max(*waking_from_, due_from_), [&](HeadRows::Turn turn, const std::string& group) {
    waking_from_ = turn;
    auto head = claims_.contains(group) ? std::nullopt : waiting_head(group);
    if (head && head->wake < wake_) woken = std::move(head);
    return !woken && ++passed < passed_over_max;
  });
  if (woken) return claim_filed(*woken);
  if (passed < passed_over_max) waking_from_.reset();
  return nullptr;
}

Claim* Backlog::take_held(Instant time) {
  if (oldest_held_since().value_or(never) > time) return nullptr;
  std::optional<Head> held;
  heads_.scan_held(held_from_, [&](HeadRows::Turn turn, const std::string& group) {
    if (turn.first <= time && !claims_.contains(group)) held = waiting_head(group);
    return turn.first <= time && !held;
  });
  return held ? claim_filed(*held) : nullptr;
}

std::optional<Instant> Backlog::oldest_held_since() const {
  std::optional<Instant> since;
  if (tally().held == 0) return since;
  heads_.scan_held(held_from_, [&](HeadRows::Turn turn, const std::string& /*group*/) {
    since = turn.first;
    held_from_ = {turn.first, {}};
    return false;
  });
  return since;
}

Claim* Backlog::take_group(const std::string& group) {
  if (const auto found = claims_.find(group); found != claims_.end()) {
    if (std::erase(ready_, &found->second) == 0) return nullptr;
    found->second.taken = true;
    return &found->second;
  }
  if (const auto head = waiting_head(group)) return claim_filed(*head);
  auto first = first_of(group);
  return first && !owed_.is_delayed(*first) ? &claim(std::move(*first)) : nullptr;
}

Claim* Backlog::take_newest() {
  const auto newest = owed_.write_out_and_find_newest();
  return newest ? take_group(newest->group) : nullptr;
}

Backlog::Slot& Backlog::claim(Owed first) {
  const auto [place, added] = claims_.try_emplace(first.group);
  expect(added, "a group is claimed once at a time");
  Slot& slot = place->second;
  slot.head = {.group = first.group, .seq = first.seq, .due = first.at};
  slot.run.push_back(std::move(first));
  return slot;
}

Claim* Backlog::claim_filed(const Head& head) {
  // The filed head may have ended since the last save, just before a crash.
  auto first = owed_.list_group(head.group, head.seq, seq_max, 1);
  if (!first.empty() && first.front().seq != head.seq && owed_.is_delayed(first.front())) first.clear();
  Slot& slot = claim(first.empty() ? Owed{.group = head.group} : std::move(first.front()));
  --waiting_;
  slot.filed = head;
  slot.may_have_followers = true;
  if (first.empty()) {
    release(slot);
    return nullptr;
  }
  slot.changed = slot.head.seq != head.seq;
  if (!slot.changed) slot.head = head;
  return &slot;
}

Backlog::Slot& Backlog::taken_slot(Claim& claim) {
  expect(claim.taken, "only a group that was taken is worked on");
  return static_cast<Slot&>(claim);
}

void Backlog::extend(Claim& claim, std::size_t count) {
  if (!taken_slot(claim).may_have_followers || count == 0) return;
  for (Owed& owed : owed_.list_group(claim.head.group, next(claim.run.back().seq), followers_below(claim), count)) {
    claim.run.push_back(std::move(owed));
  }
}

void Backlog::end_head(Claim& claim, bool delivered) {
  expect(!claim.run.empty() && claim.run.front().seq == claim.head.seq, "a group's deliveries end in order");
  if (!delivered) owed_.write_out();
  const Owed ended = std::move(claim.run.front());
  claim.run.pop_front();
  remove(ended);
  count_delivered(delivered ? 1 : 0);
  if (ended.seq >= frontier_) tables_.journal({destination_, Settled{ended.seq}});
  claim.head = {
      .group = ended.group, .seq = claim.run.empty() ? next(ended.seq) : claim.run.front().seq, .due = ended.at};
  taken_slot(claim).changed = true;
}

void Backlog::put_back(Claim& claim) {
  taken_slot(claim).run.resize(1);
  claim.taken = false;
  ready_.push_front(&claim);
}

void Backlog::park(Claim& claim) {
  file(taken_slot(claim));
  const auto turn = HeadRows::turn_of(claim.head);
  due_from_ = ++waiting_ == 1 ? turn : std::min(due_from_, turn);
  if (claim.head.tries > 0 && claim.head.wake < wake_) waking_from_ = std::min(waking_from_.value_or(turn), turn);
  claims_.erase(std::string(claim.head.group));
}

void Backlog::postpone(Claim& claim, Seq behind, Instant until) {
  // A retry's wait stands, but an earlier postponement does not.
  claim.head.due = claim.head.behind ? until : std::max(claim.head.due, until);
  claim.head.behind = behind;
  claim.head.wake = wake_;
  park(claim);
}

void Backlog::finish(Claim& claim) {
  expect(claim.run.empty(), "a group is finished only once its run has ended");
  Slot& slot = taken_slot(claim);
  auto followers = slot.may_have_followers
                       ? owed_.list_group(claim.head.group, claim.head.seq, followers_below(claim), 1)
                       : std::vector<Owed>();
  if (followers.empty()) {
    release(slot);
    return;
  }
  claim.head.seq = followers.front().seq;
  claim.run.push_back(std::move(followers.front()));
  claim.taken = false;
  ready_.push_back(&claim);
  // The count of held heads must not wait for the next save.
  if (slot.filed && slot.filed->held_since) file(slot);
}

void Backlog::drop(Claim& claim, Drop why) {
  const Seq seq = claim.head.seq;
  end_head(claim, false);
  tables_.journal({destination_, Settled{seq, true, why}});
  finish(claim);
}

void Backlog::discard(const Owed& owed) {
  // After a crash the relay would bring back one that was never written.
  owed_.write_out();
  const auto head = head_of(owed.group);
  Claim* claim = head ? take_group(owed.group) : nullptr;
  if (claim == nullptr || claim->head.seq != owed.seq) {
    remove(owed);
    if (claim != nullptr) park(*claim);
    return;
  }
  end_head(*claim, false);
  finish(*claim);
  // A large discard must not gather every group in memory.
  if (Claim* successor = claims_.contains(owed.group) ? take_group(owed.group) : nullptr) park(*successor);
}

void Backlog::give_up(const Owed& owed, Drop why) {
  discard(owed);
  tables_.journal({destination_, Settled{owed.seq, true, why}});
}

void Backlog::wake(std::int64_t number) {
  wake_ = number;
  if (waiting_ > 0) waking_from_ = due_from_;
}

std::optional<Owed> Backlog::first_of(const std::string& group) const {
  const auto head = head_of(group);
  auto found = owed_.list_group(group, head ? head->seq : frontier_, next(tally().newest), 1);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::optional<Head> Backlog::head_of(const std::string& group) const {
  const Claim* claim = claim_of(group);
  return claim != nullptr ? claim->head : waiting_head(group);
}

std::optional<Head> Backlog::waiting_head(const std::string& group) const {
  return waiting_ == 0 ? std::nullopt : heads_.find(group);
}

const Claim* Backlog::claim_of(const std::string& group) const {
  const auto found = claims_.find(group);
  return found == claims_.end() ? nullptr : &found->second;
}

void Backlog::remove(const Owed& owed) {
  owed_.remove(owed);
  if (owed.seq < frontier_) {
    ended_through_ = std::max(ended_through_, owed.seq);
    return;
  }
  const auto kept = std::ranges::lower_bound(fresh_, owed.seq, {}, &Owed::seq);
  if (kept != fresh_.end() && kept->seq == owed.seq) fresh_.erase(kept);
}

void Backlog::file(Slot& slot) {
  owed_.write_out();
  heads_.file(slot.head, slot.filed);
  if (slot.head.held_since) held_from_ = std::min(held_from_, {*slot.head.held_since, {}});
  slot.filed = slot.head;
  slot.changed = false;
}

void Backlog::release(Slot& slot) {
  if (slot.filed) heads_.release(*slot.filed);
  claims_.erase(std::string(slot.head.group));
}

}  // namespace outboxd
