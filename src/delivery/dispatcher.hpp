// Deliveries: from the outbox, through the queue, to each destination's lane. Its words:
//   relay     takes each new entry of the outbox and *fans it out* into the deliveries that it is owed as
//   cursor    every entry up to here is fanned out
//   fence     keeps the relay from passing entries whose filter is being changed
//   save      tells SQLite what has ended, so that the queue can be rebuilt
//   trouble   why nothing is being sent: the queue has failed, or a save has
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "base/mutex.hpp"
#include "delivery/lanes.hpp"
#include "delivery/queue_keeper.hpp"
#include "delivery/watches.hpp"

namespace outboxd {

struct DispatchSettings {
  /// Serves one destination at a time.
  bool sequential = false;
  /// The queue's file system; null for the system's.
  rocksdb::Env* queue_env = nullptr;
};

/// Runs the deliveries, and owns the lock over the queue and the lanes. One thread repeats `step`; any thread may call
/// the rest. Others work through a role of their own: `DeliveryView` looks, `LaneSteering` acts for an operator,
/// `LaneRoster` changes destinations, and `ProgressSaver` saves.
class Dispatcher {
 public:
  /// What the lock covers.
  struct Guarded {
    QueueKeeper keeper;
    Lanes lanes;
    Watches watches;
    Relay relay;
  };

  /// Makes the lanes of the stored destinations, and opens the queue. A long rebuild is left to the first `step`.
  Dispatcher(Store& store, const Kinds& kinds, Random& random, DispatchSettings settings);
  ~Dispatcher();

  /// Acts on outcomes, fans out, and sends. Returns how long nothing is due.
  Duration step() EXCLUDES(mutex_);
  /// Rung when `step` has work before then.
  Bell& bell() { return inbox_->bell(); }
  /// Sends nothing new, gives what is in flight `grace` to end while `step` goes on, and abandons the rest.
  void shut_down(Duration grace) EXCLUDES(mutex_);
  bool is_stopping() const { return stopping_; }
  const BoxClock& clock() const { return store_.clock(); }

  // The relay.
  /// Fans out every entry up to `goal`.
  void catch_up(Seq goal) EXCLUDES(mutex_);
  /// It passes nothing after `last`. Takes no lock, so a transaction may call it.
  void fence_relay(Seq last) { fence_ = std::min(fence_.load(), last); }
  void lift_fence() EXCLUDES(mutex_);

  // The queue.
  /// Opens it if it is closed, or throws the trouble. It is not replaced while the result lives.
  std::shared_ptr<Queue> pin_queue() EXCLUDES(mutex_);
  /// Closes it, to be made again from the saved progress.
  void rebuild_queue() EXCLUDES(mutex_, opening_mutex_);
  /// Stops sending until a save works, and closes the queue if that is what failed.
  void note_failed_save(const Problem& problem) EXCLUDES(mutex_);
  /// Ends the wait before a failed queue or save is tried again.
  void try_again_now() EXCLUDES(mutex_);

  // For the roles. `work` does a bounded amount, never waits for a sync or for the writer, and keeps no reference.
  /// Runs `work(guarded)` under the lock, and closes the queue if that fails it.
  template <typename Work>
  auto locked(const Work& work) EXCLUDES(mutex_) {
    const Lock lock(mutex_, turnstile_);
    try {
      return work(guarded_);
    } catch (const QueueFailure& failure) {
      close_queue(failure);
      throw;
    }
  }
  /// The same for `work(lanes, queue)`. It first opens a closed queue, or throws the trouble. The next step commits
  /// what it wrote.
  template <typename Work>
  auto with_queue(const Work& work) EXCLUDES(mutex_) {
    open_queue(Opening::now);
    return locked([&](Guarded& guarded) {
      Queue& queue = guarded.keeper.queue();
      bell().ring();
      return work(guarded.lanes, queue);
    });
  }

 private:
  enum class Opening { at_start, when_due, now };

  Instant work(Instant now) REQUIRES(mutex_);
  /// Returns true if more entries are left.
  bool relay_some() REQUIRES(mutex_);
  void open_queue(Opening when) EXCLUDES(mutex_, opening_mutex_);
  void close_queue(const Problem& problem) REQUIRES(mutex_);

  Store& store_;
  const std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  std::atomic<Seq> fence_ = seq_max;
  std::atomic<bool> stopping_ = false;

  /// Taken before the main lock.
  Mutex opening_mutex_;
  QueueOpener opener_ GUARDED_BY(opening_mutex_);

  /// Whoever waits for the main lock holds this, so that a busy `step` cannot starve it.
  Mutex turnstile_;
  Mutex mutex_;
  Condition all_landed_;
  Condition fence_lifted_;
  Guarded guarded_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
