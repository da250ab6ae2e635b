#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "delivery/lanes.hpp"
#include "indexing/waiters.hpp"

namespace outboxd {

struct DispatchSettings {
  /// Serves one destination at a time.
  bool sequential = false;
  /// The queue's file system; null for the system's.
  rocksdb::Env* queue_env = nullptr;
};

/// Owns the queue and the lanes, behind one lock. One thread repeats `step`; any thread may call the rest.
///
/// When the queue fails it is closed, and opened again after 2 s, doubling to 1 min. Nothing is sent meanwhile, nor
/// while progress cannot be saved.
class Dispatcher {
 public:
  /// Opens the queue, and rebuilds it if it is missing, damaged or not this database's.
  Dispatcher(Store& store, Kinds kinds, Random& random, DispatchSettings settings);
  ~Dispatcher();

  /// Acts on outcomes, fans out, and sends. Returns how long nothing is due.
  Duration step();
  /// Rung when `step` has work before then.
  Bell& bell() { return services_.inbox->bell(); }

  /// Syncs the queue, then commits its progress to SQLite, together with whatever `also` does.
  void save(const Writer::Work& also = {});
  /// Saves if anything has changed, and never throws.
  void save_when_due();
  /// Makes SQLite's list of dead letters complete.
  void save_dead_letters();
  /// Ends the wait before a failed queue or save is tried again.
  void try_again_now();
  void compact_queue();

  /// Sends nothing new, gives what is in flight `grace` to end while `step` goes on, and saves.
  void shut_down(Duration grace);

  /// Runs `visit` under the lock. The queue is null while it is closed.
  void inspect(const std::function<void(const Lanes&, Queue*)>& visit);
  /// Runs `visit` under the lock, and commits the queue. Throws a `Problem` if the queue cannot be opened.
  void change(const std::function<void(Lanes&, Queue&)>& visit);
  /// Inside `change`: fans out everything committed so far.
  void catch_up();

  std::shared_ptr<const Outlet> outlet_of(std::string_view name);
  std::vector<std::shared_ptr<const Outlet>> index_outlets();

  /// Why nothing is being sent, if that is so. Inside `inspect`.
  const std::optional<Problem>& trouble() const { return trouble_; }
  /// The relay's cursor, also while the queue is closed. Inside `inspect`.
  Seq cursor() const { return queue_ ? queue_->cursor() : last_cursor_; }

  bool is_stopping() const { return stopping_; }

  Store& store() { return services_.store; }
  Random& random() { return services_.random; }
  const Kinds& kinds() const { return kinds_; }
  Waiters& waiters() { return waiters_; }

 private:
  std::unique_lock<std::mutex> lock();
  Instant work(Instant now);
  Instant launch_in_turn(Instant now);

  void open_queue();
  bool adopt_queue(const Checkpoint& saved);
  void rebuild(const Checkpoint& saved);
  void attach_lanes(const Checkpoint& saved);
  void take_up_journal();
  void close_queue(const Problem& problem);
  void note_trouble(const Problem& problem);
  void finish_save(const Checkpoint& checkpoint, const std::map<DestinationId, std::int64_t>& dead_letters);

  Kinds kinds_;
  DispatchSettings settings_;
  LaneServices services_;
  Waiters waiters_;

  /// Taken before the main lock. While it is held the queue is not replaced.
  std::mutex save_mutex_;
  /// Whoever waits for the main lock holds this, so that a busy `step` cannot starve it.
  std::mutex turnstile_;
  std::mutex mutex_;
  std::condition_variable all_landed_;

  std::shared_ptr<Queue> queue_;
  std::weak_ptr<Queue> closed_queue_;
  Lanes lanes_;
  Seq last_cursor_{};
  bool ever_opened_ = false;
  bool must_rebuild_ = false;
  std::atomic<bool> stopping_ = false;
  std::size_t turn_ = 0;
  Instant saved_at_;

  std::optional<Problem> trouble_;
  Duration trouble_backoff_{};
  Instant try_again_at_;
};

}  // namespace outboxd
