// How a backlog's groups are claimed, worked on and let go.
#include <algorithm>

#include "queue/backlog.hpp"
#include "queue/queue.hpp"

namespace outboxd {
namespace {

/// How many followers one call passes over before other lanes get their turn.
constexpr int passed_over_max = 2048;
/// Waiting groups stay on disk while this many are ready in memory.
constexpr std::size_t ready_max = 1024;

}  // namespace

Claim* Backlog::take_ready() {
  if (ready_.empty()) return nullptr;
  Claim* claim = ready_.front();
  ready_.pop_front();
  claim->taken = true;
  return claim;
}

Claim* Backlog::take_fresh() {
  for (int passed = 0; passed < passed_over_max && has_fresh(); ++passed) {
    if (fresh_.empty() && !fresh_is_whole_) refill_fresh();
    if (fresh_.empty()) {
      frontier_ = next(tally_.newest);
      break;
    }
    Owed owed = std::move(fresh_.front());
    fresh_.pop_front();
    frontier_ = next(owed.seq);
    if (const auto busy = claims_.find(owed.group); busy != claims_.end()) {
      busy->second.may_have_followers_ = true;
    } else if (!filed_head(owed.group)) {
      return &claim(std::move(owed));
    }
  }
  return nullptr;
}

Claim* Backlog::take_due(Instant time) {
  while (waiting_ > 0 && due_from_.first <= time && ready_.size() < ready_max) {
    std::optional<std::string> first;
    queue_.reader().scan(
        key::by_due(destination_, due_from_.first, due_from_.second), key::by_due(destination_, never, {}),
        [&](std::string_view key, std::string_view group) {
          due_from_ = {Instant(Duration(key::number_from_end(key, 1))), Seq{key::number_from_end(key)}};
          if (!claims_.contains(std::string(group))) first = group;
          return !first;
        });
    const auto head = first ? filed_head(*first) : std::nullopt;
    if (!head) throw QueueFailure(code::storage_error, "The queue has lost a waiting delivery", true);
    if (head->due > time) break;
    if (Claim* claim = claim_filed(*head)) return claim;
  }
  return nullptr;
}

Claim* Backlog::take_group(const std::string& group) {
  if (const auto found = claims_.find(group); found != claims_.end()) {
    if (std::erase(ready_, &found->second) == 0) return nullptr;
    found->second.taken = true;
    return &found->second;
  }
  if (const auto head = filed_head(group)) return claim_filed(*head);
  auto first = first_of_group(group);
  return first ? &claim(std::move(*first)) : nullptr;
}

Claim* Backlog::take_newest() {
  std::optional<Owed> newest;
  deliveries().scan_backwards(key::by_age(destination_, oldest_from_), key::by_age(destination_, next(tally_.newest)),
                              [&](std::string_view /*key*/, std::string_view value) {
                                newest = decode<Owed>(value);
                                return false;
                              });
  return newest ? take_group(newest->group) : nullptr;
}

Claim& Backlog::claim(Owed first) {
  Claim& claim = claims_[first.group];
  claim.head = {.group = first.group, .seq = first.seq, .due = first.at};
  claim.run.push_back(std::move(first));
  return claim;
}

Claim* Backlog::claim_filed(const Head& head) {
  // The filed head may have ended since the last checkpoint, just before a crash.
  auto first = group_between(head.group, head.seq, seq_max, 1);
  Claim& claim = this->claim(first.empty() ? Owed{.group = head.group} : std::move(first.front()));
  --waiting_;
  claim.filed_ = {head.due, head.seq};
  claim.may_have_followers_ = true;
  if (first.empty()) {
    release(claim);
    return nullptr;
  }
  claim.changed_ = claim.head.seq != head.seq;
  if (!claim.changed_) claim.head = head;
  return &claim;
}

void Backlog::extend(Claim& claim, std::size_t count) {
  if (!claim.may_have_followers_ || count == 0) return;
  for (Owed& owed : group_between(claim.head.group, next(claim.run.back().seq), frontier_, count)) {
    claim.run.push_back(std::move(owed));
  }
}

void Backlog::end_head(Claim& claim, bool delivered) {
  if (!delivered) write_out();
  const Owed ended = std::move(claim.run.front());
  claim.run.pop_front();
  remove(ended);
  if (delivered) ++changing_tally().delivered;
  queue_.has_unsaved_ = true;
  if (ended.seq >= frontier_) queue_.journal({destination_, Settled{ended.seq}});
  claim.head = {
      .group = ended.group, .seq = claim.run.empty() ? next(ended.seq) : claim.run.front().seq, .due = ended.at};
  claim.changed_ = true;
}

void Backlog::put_back(Claim& claim) {
  claim.run.resize(1);
  claim.taken = false;
  ready_.push_front(&claim);
}

void Backlog::park(Claim& claim) {
  file(claim);
  ++waiting_;
  due_from_ = waiting_ == 1 ? *claim.filed_ : std::min(due_from_, *claim.filed_);
  claims_.erase(std::string(claim.head.group));
}

void Backlog::finish(Claim& claim) {
  auto followers =
      claim.may_have_followers_ ? group_between(claim.head.group, claim.head.seq, frontier_, 1) : std::vector<Owed>();
  if (followers.empty()) {
    release(claim);
    return;
  }
  claim.head.seq = followers.front().seq;
  claim.run.push_back(std::move(followers.front()));
  claim.taken = false;
  ready_.push_back(&claim);
}

void Backlog::discard(const Owed& owed) {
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

bool Backlog::end_waits(Instant now, std::size_t count) {
  std::vector<std::string> groups;
  queue_.reader().scan(key::by_due(destination_, now + 1ms, {}), key::by_due(destination_, never, {}),
                       [&](std::string_view /*key*/, std::string_view group) {
                         if (!claims_.contains(std::string(group))) groups.emplace_back(group);
                         return groups.size() < count;
                       });
  for (const std::string& group : groups) {
    if (Claim* claim = take_group(group)) {
      claim->head.due = now;
      park(*claim);
    }
  }
  return groups.size() == count;
}

void Backlog::restore(const Head& head) {
  put_head(head);
  ++changing_tally().heads;
  ++waiting_;
}

void Backlog::put_head(const Head& head) {
  queue_.writer().put(key::head(destination_, head.group), encode(head));
  queue_.writer().put(key::by_due(destination_, head.due, head.seq), head.group);
}

void Backlog::file(Claim& claim) {
  write_out();
  if (claim.filed_) {
    queue_.writer().erase(key::by_due(destination_, claim.filed_->first, claim.filed_->second));
  } else {
    ++changing_tally().heads;
  }
  put_head(claim.head);
  queue_.journal({destination_, claim.head});
  claim.filed_ = {claim.head.due, claim.head.seq};
  claim.changed_ = false;
}

void Backlog::release(Claim& claim) {
  const std::string group = std::move(claim.head.group);
  if (claim.filed_) {
    queue_.writer().erase(key::by_due(destination_, claim.filed_->first, claim.filed_->second));
    queue_.writer().erase(key::head(destination_, group));
    queue_.journal({destination_, Released{group}});
    --changing_tally().heads;
  }
  claims_.erase(group);
}

}  // namespace outboxd
