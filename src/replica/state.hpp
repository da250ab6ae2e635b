#pragma once

#include <optional>
#include <vector>

#include "base/time.hpp"
#include "replica/capture.hpp"
#include "replica/names.hpp"

namespace outboxd {

/// How far a box has come with its replica. It commits together with the change log's position.
struct ReplicaState {
  struct Snapshot {
    /// The numbers of its first and last objects.
    std::int64_t first = 0;
    std::int64_t last = 0;
    /// When it gave its first moment.
    Instant whole_at;
  };

  struct Scan {
    std::int64_t first = 0;
    ScanPlace place;
    /// Before compression.
    std::int64_t bytes = 0;
  };

  Branch branch;
  /// The last object that is known to be stored.
  std::optional<ObjectName> head;
  /// The ids under which the next object may be stored already. Any other there is another box's.
  std::vector<std::uint64_t> tried;
  /// The next object follows none, and starts a snapshot.
  bool is_cut = true;
  /// A whole snapshot lies in the chain since it was last cut.
  bool has_base = false;
  /// The snapshot under way.
  std::optional<Scan> scan;
  /// Those that may not be pruned yet, oldest first.
  std::vector<Snapshot> snapshots;
  /// Not all objects before this number are there and sound.
  std::int64_t lost_before = 0;

  // Since the latest snapshot started. Bytes are counted before compression.
  std::string key_id;
  std::int64_t snapshot_bytes = 0;
  std::int64_t changed_bytes = 0;
  std::optional<Instant> erased_at;

  std::optional<ObjectName> last_moment;
  /// When the oldest change was made that has left the change log and is in no moment yet.
  std::optional<Instant> behind_since;

  std::int64_t next_number() const { return head ? head->number + 1 : branch.start; }
  /// Whether the latest moment is stored, with all that it needs.
  bool is_restorable() const { return last_moment && !snapshots.empty() && snapshots.back().first >= lost_before; }
  /// Whether moments that should be kept are gone.
  bool has_lost_history() const { return !snapshots.empty() && snapshots.front().first < lost_before; }

  /// Empty if there is none, or it cannot be read.
  static std::optional<ReplicaState> load(Database& database);
  void save(Database& database) const;
};

}  // namespace outboxd
