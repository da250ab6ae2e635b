#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "base/worker.hpp"
#include "replica/replicator.hpp"

namespace outboxd {

/// Proves the replica: restores its latest moment into a scratch file, checks that, and removes it. Nothing is served
/// from the file, so nothing is sent. A replica's first drill comes soon after its first snapshot. The schedule and the
/// last outcome outlive a restart.
class Drill {
 public:
  /// Each drill reads `key_file` afresh, as a restore would.
  Drill(Store& store, Alerts& alerts, Replicator& replicator, const ReplicaSettings& settings, std::string key_file,
        ObjectStore::Open open);
  ~Drill() { stop(); }

  /// Gives `run_once` a thread.
  void start();
  /// Gives up a drill that is under way.
  void stop();
  /// Runs the drill if it is due. Returns how long until the next look.
  Duration run_once();

  // Callable from any thread.
  /// Makes a drill due, unless one is running.
  void request();
  void write_status(JsonWriter& out) const;

 private:
  struct Outcome {
    /// When the last drill ended, or else when the schedule began.
    Instant since;
    /// In a row.
    std::int64_t failures = 0;
    std::string error;
    /// Of the last drill, if it passed.
    std::optional<WallTime> moment;
    std::int64_t records = 0;
    /// The URL of the branch that it tried. Empty if there was nothing to try.
    std::string branch_url;
  };

  static std::optional<Outcome> load(Database& database);
  /// Empty where none is scheduled.
  std::optional<Duration> time_left() const REQUIRES(mutex_);
  void note(const ReplicaStatus& replica) REQUIRES(mutex_);
  Outcome rehearse(const ReplicaStatus& replica);
  void require_room(std::int64_t bytes) const;
  void adopt(const Outcome& outcome) EXCLUDES(mutex_);
  void save() EXCLUDES(mutex_);

  Store& store_;
  Alerts& alerts_;
  Replicator& replicator_;
  std::optional<Duration> every_;
  std::string folder_;
  std::string key_file_;
  std::atomic<bool> stopping_ = false;
  ObjectStore::Open open_;
  std::unique_ptr<ObjectStore> objects_;
  bool is_saved_ = true;

  mutable Mutex mutex_;
  Outcome last_ GUARDED_BY(mutex_);
  /// Whether the box writes to a branch that no drill has tried.
  bool is_untried_ GUARDED_BY(mutex_) = false;
  /// Since when that could be restored.
  std::optional<Instant> restorable_since_ GUARDED_BY(mutex_);
  /// Asked for, or under way.
  bool is_running_ GUARDED_BY(mutex_) = false;
  std::optional<std::int64_t> percent_ GUARDED_BY(mutex_);
  Bell bell_;
  std::optional<Worker> worker_;
};

}  // namespace outboxd
