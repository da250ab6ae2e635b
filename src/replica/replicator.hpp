// The replica: a continuous copy of the database, off the box.
//
// A box writes one *branch*: a *chain* of small objects, none of which is ever rewritten. Each holds the rows that
// the change log names, as they are when it is read. While a *snapshot* is under way, each also holds the next rows of
// a scan of every table. An object that reaches the change log's end, after a whole snapshot, is a *moment*: replaying
// the chain from that snapshot's start gives the database as it was then. So nothing is ever read for long or spooled,
// and a snapshot goes on where it was cut.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>

#include "base/worker.hpp"
#include "replica/pruner.hpp"
#include "replica/shipper.hpp"

namespace outboxd {

class Alerts;
class JsonWriter;

struct ReplicaStatus {
  std::string url;
  /// `ok` only if the latest moment can be restored and the last try worked. Otherwise `starting`, `copying`,
  /// `failing`, `behind` or `conflict`.
  std::string_view state;
  /// The age of the oldest change that no moment has.
  Duration lag{};
  bool is_behind = false;
  /// Every try has failed for as long as a change may take.
  bool keeps_failing = false;
  /// Every moment between these two can be restored. Both are empty if the latest cannot.
  std::optional<WallTime> first_at;
  std::optional<WallTime> last_at;
  /// Moments before `first_at`, which should have been kept, are gone.
  bool has_lost_history = false;
  /// The numbers of the latest moment and of the latest snapshot's first object, or zero.
  std::int64_t last_moment = 0;
  std::int64_t last_snapshot = 0;
  std::optional<std::string> last_error;
  std::optional<std::string> conflict;
  bool is_encrypted = false;
  std::int64_t uploaded_bytes = 0;
  std::optional<WallTime> snapshot_at;
  /// An estimate, while one is under way.
  std::optional<std::int64_t> snapshot_percent;
  Branch branch;

  /// Adds its members to the open object.
  void write(JsonWriter& out) const;
};

/// Keeps a running box's replica. Each duty is a step: `start` gives the steps threads, and tests call them instead.
class Replicator {
 public:
  Replicator(Store& store, Alerts& alerts, Random& random, ReplicaSettings settings, KeyRing keys,
             const ObjectStore::Open& open);
  ~Replicator() { stop(0ms); }

  void start();
  /// Ends the threads, and spends up to `grace` on uploading the last changes.
  void stop(Duration grace);

  Duration ship() { return shipper_.run_once(); }
  Duration prune() { return pruner_.run_once(); }
  /// Raises and clears the alerts. It never waits for the replica.
  Duration watch();

  // Callable from any thread.
  ReplicaStatus status() const;
  /// For whoever finds that the latest moment cannot be restored: starts a snapshot that needs no stored object.
  void start_afresh();

  /// For a box that has no replica: stops keeping the change log, if it was kept.
  static void switch_off(Store& store);

 private:
  Store& store_;
  Alerts& alerts_;
  ReplicaSettings settings_;
  KeyRing keys_;
  std::atomic<Instant> stop_at_ = never;
  std::atomic<bool> stopping_ = false;
  Shipper shipper_;
  Pruner pruner_;
  Bell ship_bell_;
  Bell prune_bell_;
  Bell watch_bell_;
  std::list<Worker> workers_;
};

}  // namespace outboxd
