#include "http/protocol/memory_budget.hpp"

#include "model/limits.hpp"

namespace outboxd {
namespace {

/// How many eighths of a budget may be in use once a job of this size has its part.
std::size_t eighths_open_to(std::size_t job_bytes) {
  constexpr std::size_t small_bytes_max = 256 * kib;
  constexpr std::size_t one_record_bytes_max = limits::record_bytes_max + 64 * kib;
  if (job_bytes <= small_bytes_max) return 8;
  return job_bytes <= one_record_bytes_max ? 7 : 6;
}

}  // namespace

bool MemoryBudget::Share::grow(std::size_t bytes, std::size_t job_bytes, Duration patience) {
  if (bytes <= bytes_) return true;
  Wish wish{*this, bytes, job_bytes};
  return budget_.grow(wish, patience);
}

void MemoryBudget::Share::set(std::size_t bytes) {
  if (bytes != bytes_) budget_.set(*this, bytes);
}

bool MemoryBudget::is_awaited() const {
  const Lock lock(mutex_);
  return !waiting_.empty();
}

bool MemoryBudget::grow(Wish& wish, Duration patience) {
  const Lock lock(mutex_);
  Share& share = wish.share;
  if (share.turn_ == 0) share.turn_ = ++turns_;
  if (grant(wish)) return true;
  if (patience <= 0s) return false;
  waiting_.emplace(share.turn_, &wish);
  const bool granted = wish.granted.wait_for(mutex_, patience, [&] { return share.bytes_ == wish.bytes; });
  waiting_.erase(share.turn_);
  return granted;
}

void MemoryBudget::set(Share& share, std::size_t bytes) {
  const Lock lock(mutex_);
  if (&share != outside_) used_ = used_ - share.bytes_ + bytes;
  if (&share == outside_ && bytes == 0) outside_ = nullptr;
  share.bytes_ = bytes;
  for (auto each = waiting_.begin(); each != waiting_.end();) {
    const bool granted = grant(*each->second);
    if (granted) each->second->granted.notify_one();
    each = granted ? waiting_.erase(each) : std::next(each);
  }
}

bool MemoryBudget::grant(const Wish& wish) {
  Share& share = wish.share;
  if (&share != outside_) {
    const std::size_t others = used_ - share.bytes_;
    const bool fits = others + wish.bytes <= bytes_ / 8 * eighths_open_to(wish.job_bytes);
    if (!fits && outside_ != nullptr) return false;
    if (!fits) outside_ = &share;
    used_ = fits ? others + wish.bytes : others;
  }
  share.bytes_ = wish.bytes;
  return true;
}

}  // namespace outboxd
