#pragma once

#include <cstdint>
#include <map>

#include "base/mutex.hpp"
#include "base/time.hpp"

namespace outboxd {

/// Memory that requests share. Large jobs may not fill it, so they keep no small one waiting. One share at a time may
/// stand outside it, so shares that have each grown half way cannot wait for one another. Callable from any thread.
class MemoryBudget {
 public:
  /// What one request holds, until it ends. For that request's thread alone.
  class Share {
   public:
    explicit Share(MemoryBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    ~Share() { set(0); }

    std::size_t bytes() const { return bytes_; }
    /// Grows to `bytes`, for a job that is expected to come to `job_bytes`. The oldest share that fits goes first.
    /// False if there was no room within `patience`.
    bool grow(std::size_t bytes, std::size_t job_bytes, Duration patience);
    /// Never waits: for memory that is given back, or is in use already.
    void set(std::size_t bytes);

   private:
    friend class MemoryBudget;

    MemoryBudget& budget_;
    std::size_t bytes_ = 0;
    /// Counts from 1, in the order in which shares first grew.
    std::uint64_t turn_ = 0;
  };

  explicit MemoryBudget(std::size_t bytes) : bytes_(bytes) {}

  bool is_awaited() const EXCLUDES(mutex_);

 private:
  struct Wish {
    Share& share;
    std::size_t bytes;
    std::size_t job_bytes;
    Condition granted;
  };

  bool grow(Wish& wish, Duration patience) EXCLUDES(mutex_);
  void set(Share& share, std::size_t bytes) EXCLUDES(mutex_);
  bool grant(const Wish& wish) REQUIRES(mutex_);

  const std::size_t bytes_;
  mutable Mutex mutex_;
  /// By every share but the one outside.
  std::size_t used_ GUARDED_BY(mutex_) = 0;
  const Share* outside_ GUARDED_BY(mutex_) = nullptr;
  std::uint64_t turns_ GUARDED_BY(mutex_) = 0;
  /// By turn.
  std::map<std::uint64_t, Wish*> waiting_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
