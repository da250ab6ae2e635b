#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <set>

#include "base/expect.hpp"
#include "delivery/queue/format.hpp"

namespace outboxd {

/// A backlog's newest deliveries, in order, while they exist in memory alone.
class Unwritten {
 public:
  std::int64_t count() const { return count_; }
  std::int64_t bytes() const { return bytes_; }
  bool empty() const { return count_ == 0; }
  const Owed& oldest() const { return slots_.front().owed; }
  /// The time from the oldest to the newest that was added.
  Duration span() const { return slots_.back().owed.at - oldest().at; }

  void add(const Owed& owed) {
    slots_.push_back({owed});
    ++count_;
    bytes_ += owed.bytes;
  }

  /// False if it is not here.
  bool remove(Seq seq) {
    const auto slot = std::ranges::lower_bound(slots_, seq, {}, seq_of);
    if (slot == slots_.end() || slot->owed.seq != seq) return false;
    expect(!slot->removed, "a delivery ends once");
    slot->removed = true;
    if (seq <= grouped_through_) by_group_.erase({hash_of(slot->owed.group), seq});
    --count_;
    bytes_ -= slot->owed.bytes;
    while (!slots_.empty() && slots_.front().removed) slots_.pop_front();
    return true;
  }

  std::optional<Owed> find(Seq seq) const {
    const auto slot = std::ranges::lower_bound(slots_, seq, {}, seq_of);
    return slot == slots_.end() || slot->owed.seq != seq || slot->removed ? std::nullopt : std::optional(slot->owed);
  }

  /// Visits those from `from` on, oldest first, until `visit` returns false.
  template <typename Visit>
  void scan(Seq from, const Visit& visit) const {
    for (auto slot = std::ranges::lower_bound(slots_, from, {}, seq_of); slot != slots_.end(); ++slot) {
      if (!slot->removed && !visit(slot->owed)) return;
    }
  }

  /// The same for those of one group.
  template <typename Visit>
  void scan_group(const std::string& group, Seq from, const Visit& visit) const {
    if (!empty() && grouped_through_ < slots_.back().owed.seq) {
      scan(next(grouped_through_),
           [&](const Owed& owed) { return by_group_.emplace(hash_of(owed.group), owed.seq).second; });
      grouped_through_ = slots_.back().owed.seq;
    }
    const std::size_t hash = hash_of(group);
    for (auto each = by_group_.lower_bound({hash, from}); each != by_group_.end() && each->first == hash; ++each) {
      const Owed& owed = std::ranges::lower_bound(slots_, each->second, {}, seq_of)->owed;
      if (owed.group == group && !visit(owed)) return;
    }
  }

 private:
  struct Slot {
    Owed owed;
    bool removed = false;
  };

  static Seq seq_of(const Slot& slot) { return slot.owed.seq; }
  static std::size_t hash_of(const std::string& group) { return std::hash<std::string>()(group); }

  std::deque<Slot> slots_;
  /// Kept only as far as someone has asked, which for most lanes is never.
  mutable std::set<std::pair<std::size_t, Seq>> by_group_;
  mutable Seq grouped_through_{};
  std::int64_t count_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace outboxd
