#pragma once

#include <algorithm>
#include <deque>

#include "queue/format.hpp"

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
    const auto slot = std::ranges::lower_bound(slots_, seq, {}, [](const Slot& each) { return each.owed.seq; });
    if (slot == slots_.end() || slot->owed.seq != seq) return false;
    slot->removed = true;
    --count_;
    bytes_ -= slot->owed.bytes;
    while (!slots_.empty() && slots_.front().removed) slots_.pop_front();
    return true;
  }

  /// Hands over every one, oldest first.
  template <typename Take>
  void drain(Take take) {
    for (const Slot& slot : slots_) {
      if (!slot.removed) take(slot.owed);
    }
    *this = {};
  }

 private:
  struct Slot {
    Owed owed;
    bool removed = false;
  };

  std::deque<Slot> slots_;
  std::int64_t count_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace outboxd
