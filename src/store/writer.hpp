#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "base/mutex.hpp"
#include "base/pulse.hpp"
#include "store/disk.hpp"
#include "store/latest_entries.hpp"
#include "store/transaction.hpp"

namespace outboxd {

class ChangeLogKeeper;
class Checkpoints;

struct WriteRules {
  /// It adds to what the box must keep, so it is refused below the free-space floor.
  bool adds_data = false;
  /// It throws only before its first change, so it needs no savepoint.
  bool checks_first = false;
  /// About how many rows it changes. A group ends when it is heavy enough, which bounds everyone's wait.
  std::size_t weight = 1;
  /// Overrules `checks_first`, where that depends on what is stored. May be null.
  std::function<bool(Database&)> may_fail_late;
};

/// The one thread that writes the database. Whatever is waiting commits together, with one sync.
class Writer {
 public:
  using Work = std::function<void(Transaction&)>;

  Writer(Database& database, Disk& disk, const BoxClock& clock, Random& random, std::string_view source,
         const std::string& vfs);
  ~Writer();

  /// Runs `work` on the writer's thread, all or nothing. It survives power loss once this returns. What `work` throws
  /// is thrown here and fails it alone. Callable from any thread; `work` must never wait for anything.
  void write(const Work& work, WriteRules rules = {});

  /// Hands `work` the writer's connection outside any transaction, while all writes wait. It may replace the whole
  /// content of the database. What it throws is thrown here. Unless a commit of `work` breaks the change log, the
  /// replica hears of its rows only afterwards, and misses them if the box is killed in between.
  void take_over(const std::function<void(Database&)>& work);

  /// Called on the writer's thread after each commit that added to the outbox. Set it before the first write.
  void on_append(std::function<void()> listener) { listener_ = std::move(listener); }

  /// Called on the writer's thread before each of its checkpoints, and must not throw. Null for none. Once this has
  /// returned, the one before is no longer called.
  void before_checkpoint(std::function<void(Database&)> listener);

  /// The committed entries that directly follow `after`, or none if they must be read from the outbox. For one reader,
  /// since each is given once. They may reach past what `last_seq` said a moment ago.
  std::vector<Entry> take_committed(Seq after) { return latest_.take(after); }

  /// Returns once there is an entry past `seen`, or after `longest`.
  void wait_past(Seq seen, Duration longest);

  /// Makes every later entry lie past anything that a lost stretch of history could have used, and past `known`.
  void skip_seqs(Seq known = {});

  /// Commits the time, where the next run would otherwise know less than this one: after a change of the timeline,
  /// often while something is settling, and once `milestone` has passed.
  void save_time_when_due(std::optional<WallTime> milestone = {}) EXCLUDES(mutex_);

  Seq last_seq() const { return last_seq_; }
  /// No erasure that has been committed has a later notice.
  Seq last_notice() const { return last_notice_; }
  std::int64_t events_bytes() const { return events_bytes_; }
  /// Since this process started.
  std::int64_t events_made() const { return events_made_; }
  std::int64_t writes_made() const { return writes_made_; }
  std::int64_t commits() const { return commits_; }
  std::size_t jobs_waiting() EXCLUDES(mutex_);
  const Pulse& pulse() const { return pulse_; }
  /// One commit or repair has kept all writes waiting for seconds, and still does.
  bool is_stalled() const { return pulse_.busy_for() > 5s; }

 private:
  struct Job;
  struct Group;

  void run();
  /// Null once the writer is stopping and nothing waits.
  std::unique_ptr<Group> take_group();
  /// Returns how many of them it has done. It stops early where they have written much.
  std::size_t commit(std::span<Job* const> jobs);
  /// Makes the counters exact, if it can.
  void end_tail();
  void hand_over(Job& job);
  void apply(Job& job, Transaction& transaction);

  Database& database_;
  Disk& disk_;
  const BoxClock& clock_;
  LatestEntries latest_;
  Transaction committed_;
  std::unique_ptr<ChangeLogKeeper> change_log_;
  std::function<void()> listener_;
  std::unique_ptr<Checkpoints> checkpoints_;

  std::atomic<Seq> last_seq_;
  std::atomic<Seq> last_notice_{committed_.last_notice_};
  std::atomic<Seq> seq_floor_{};
  std::atomic<std::int64_t> events_bytes_;
  std::atomic<std::int64_t> events_made_ = 0;
  std::atomic<std::int64_t> writes_made_ = 0;
  std::atomic<std::int64_t> commits_ = 0;
  Pulse pulse_;

  Mutex mutex_;
  Condition arrived_;
  Condition appended_;
  std::deque<std::unique_ptr<Group>> waiting_ GUARDED_BY(mutex_);
  BoxClock::Reading saved_time_ GUARDED_BY(mutex_);
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace outboxd
