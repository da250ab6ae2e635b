// Deliveries: from the outbox, through the queue, to each destination's lane. Its words:
//   relay     reads the outbox and *fans out* each entry into the deliveries that it is owed as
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
#include "delivery/discards.hpp"
#include "delivery/lanes.hpp"
#include "delivery/lookup.hpp"
#include "delivery/queue_keeper.hpp"
#include "delivery/watches.hpp"

namespace outboxd {

class ErasedErrors;
class ReplyWipe;

struct DispatchSettings {
  /// Serves one destination at a time.
  bool sequential = false;
  /// The queue's file system; null for the system's.
  rocksdb::Env* queue_env = nullptr;
};

/// Deliveries at one moment.
struct DispatchState {
  Seq cursor{};
  std::optional<Problem> trouble;
  std::int64_t queue_bytes = 0;
  /// Threads in `await_deliveries`.
  std::size_t waiters = 0;
  /// By name.
  std::vector<LaneState> lanes;
};

/// Owns the queue and the lanes, behind one lock. One thread repeats `step`; any thread may call the rest.
///
/// Every operation does a bounded amount under the lock, and none waits there for a sync or for the writer. One that
/// needs the queue first tries to open it if it is closed, and throws the trouble if it cannot. One that names a lane
/// by its id does nothing if the lane is gone.
class Dispatcher {
 public:
  /// Makes the lanes of the stored destinations, and opens the queue.
  Dispatcher(Store& store, const Kinds& kinds, Random& random, DispatchSettings settings);
  ~Dispatcher();

  /// Acts on outcomes, fans out, and sends. Returns how long nothing is due.
  Duration step() EXCLUDES(mutex_);
  /// Rung when `step` has work before then.
  Bell& bell() { return inbox_->bell(); }
  /// Sends nothing new, gives what is in flight `grace` to end while `step` goes on, and abandons the rest.
  void shut_down(Duration grace) EXCLUDES(mutex_);
  bool is_stopping() const { return stopping_; }

  // Looking.

  DispatchState state() EXCLUDES(mutex_);
  std::optional<LaneState> find_lane(std::string_view name) EXCLUDES(mutex_);
  /// Throws `not_found` if there is none.
  LaneState lane(std::string_view name) EXCLUDES(mutex_);
  std::vector<LaneState> mirror_lanes() EXCLUDES(mutex_);
  /// The cursor; nothing while there is trouble.
  std::optional<Seq> cursor_unless_troubled() EXCLUDES(mutex_);
  std::vector<Sighting> sight_event(const Entry& entry, const Repeats& repeats) EXCLUDES(mutex_);
  /// They outlast their lane.
  std::vector<Attempt> attempts_at(Seq entry, DestinationId id) EXCLUDES(mutex_);
  std::vector<OwedDelivery> list_owed(const OwedQuery& query) EXCLUDES(mutex_);
  std::vector<Seq> settled_among(std::vector<Seq> entries) EXCLUDES(mutex_);
  /// Sleeps until all of it is so, and returns true. False after `patience`, and at once while the queue is closed.
  bool await_deliveries(std::vector<Awaited> awaited, Duration patience) EXCLUDES(mutex_);

  // Changing destinations, one at a time: pin the queue, fence the relay, commit to SQLite, tell the lane, lift the
  // fence.

  std::shared_ptr<const Queue> pin_queue() EXCLUDES(mutex_);
  /// The relay passes nothing after `last`. Takes no lock, so a transaction may call it.
  void fence_relay(Seq last) { fence_ = std::min(fence_.load(), last); }
  void lift_fence() EXCLUDES(mutex_);
  /// Fans out every entry up to `goal`.
  void catch_up(Seq goal) EXCLUDES(mutex_);
  /// It is owed the entries from `from` on.
  void add_lane(std::shared_ptr<const Intake> intake, Seq from) EXCLUDES(mutex_);
  /// With `reconcile`, requests in flight are abandoned and the mirror is compared afresh.
  void reconfigure_lane(std::shared_ptr<const Intake> intake, bool reconcile) EXCLUDES(mutex_);
  void remove_lane(DestinationId id) EXCLUDES(mutex_);

  // Steering one lane. See `Lane` for each. What they change is on disk after the next save.

  void set_paused(DestinationId id, std::string reason) EXCLUDES(mutex_);
  /// Lasts as long as the result.
  [[nodiscard]] std::shared_ptr<void> suspend(DestinationId id) EXCLUDES(mutex_);
  void end_waits(DestinationId id) EXCLUDES(mutex_);
  std::int64_t discard_entries(DestinationId id, const std::vector<Seq>& entries, bool dry_run) EXCLUDES(mutex_);
  bool step_discard(DestinationId id, SpanDiscard& discard) EXCLUDES(mutex_);
  /// A sink takes one call at a time, so a test begins and ends here.
  Sink::Cancel begin_test(Sink& sink, std::shared_ptr<const Event> event, Sink::Done done) EXCLUDES(mutex_);
  void end_test(DestinationId id, const Sink::Cancel& cancel, bool succeeded) EXCLUDES(mutex_);
  void ask_for_reconcile(DestinationId id) EXCLUDES(mutex_);
  /// Does nothing if the lane has other settings than `compared` by now.
  void finish_reconcile(const ConfiguredSink& compared, const std::string& need) EXCLUDES(mutex_);

  // For `Eraser`. See `erased_deliveries.hpp`.

  void give_up_erased(std::span<const Seq> entries, ErasedErrors& errors) EXCLUDES(mutex_);
  bool step_reply_wipe(ReplyWipe& wipe) EXCLUDES(mutex_);

  // For `ProgressSaver`, which waits for the disk between `begin_save` and one of the two that end it.

  bool journal_and_ask_if_save_is_due() EXCLUDES(mutex_);
  bool has_unsaved_dead_letters() EXCLUDES(mutex_);
  std::pair<std::shared_ptr<Queue>, ProgressSave> begin_save() EXCLUDES(mutex_);
  void finish_save(const ProgressSave& save, const std::map<DestinationId, std::int64_t>& dead_letters)
      EXCLUDES(mutex_);
  void fail_save(const Problem& problem) EXCLUDES(mutex_);

  // The queue's upkeep.

  /// Ends the wait before a failed queue or save is tried again.
  void try_again_now() EXCLUDES(mutex_);
  /// Closes the queue, to be made again from the saved progress.
  void rebuild_queue() EXCLUDES(mutex_, opening_mutex_);
  /// As `AttemptLog::entries_between`.
  std::vector<Seq> attempted_between(Seq from, Seq below) EXCLUDES(mutex_);
  void forget_attempts(const std::vector<Seq>& entries) EXCLUDES(mutex_);
  void compact_queue() EXCLUDES(mutex_);

 private:
  enum class Opening { when_due, now };

  /// Runs `work` with the lanes and the keeper under the lock, and closes the queue if that fails it.
  template <typename Work>
  auto locked(const Work& work) EXCLUDES(mutex_);
  /// Runs `work` with the lanes and the open queue under the lock. The next step commits what it wrote.
  template <typename Work>
  auto with_queue(const Work& work) EXCLUDES(mutex_);

  Instant work(Instant now) REQUIRES(mutex_);
  /// Returns true if more entries are left.
  bool relay_some() REQUIRES(mutex_);
  void open_queue(Opening when) EXCLUDES(mutex_, opening_mutex_);
  void close_queue(const Problem& problem) REQUIRES(mutex_);

  Store& store_;
  Random& random_;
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
  QueueKeeper keeper_ GUARDED_BY(mutex_);
  Lanes lanes_ GUARDED_BY(mutex_);
  Watches watches_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
