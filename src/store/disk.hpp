#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/mutex.hpp"
#include "base/problem.hpp"
#include "base/units.hpp"

namespace outboxd {

struct DiskSettings {
  /// Applications' writes are refused below this much free space, which leaves room to deliver and to prune.
  std::int64_t floor_bytes = 64 * mib;
  /// Set aside in a file and given up when something else fills the disk, so that outcomes can still be saved.
  std::int64_t ballast_bytes = 32 * mib;
  /// Replaces asking the file system.
  std::function<std::int64_t()> measure_free;
};

/// False if either is not there.
bool on_one_disk(const std::string& first, const std::string& second);

/// The free space of the data folder. Callable from any thread.
class Disk {
 public:
  Disk(std::string folder, DiskSettings settings);

  std::int64_t free_bytes() const;
  std::int64_t floor_bytes() const { return settings_.floor_bytes; }

  /// Why an application's write must not even be tried now.
  std::optional<Problem> below_floor() const;
  /// Why writes are refused now: the floor, or the failure of the last one.
  std::optional<Problem> refusal() const;
  /// Near enough to the floor that settled events of any age should go.
  bool is_tight() const;

  /// The backups on this disk, oldest first. All but the last one that is still there give way to writes.
  void offer_backups(std::vector<std::string> paths) EXCLUDES(mutex_);
  /// Removes as many of them as it takes to reach the floor. Returns `below_floor` after that.
  std::optional<Problem> make_room() EXCLUDES(mutex_);
  /// The same for `bytes` above the floor, but it removes none unless that is enough.
  void make_room_for(std::int64_t bytes) EXCLUDES(mutex_);

  void note_failed_commit(const Problem& problem);
  void note_commit();
  bool last_commit_failed() const { return failed_; }

  /// Gives up the ballast when the disk is all but full, and lays it again once there is room.
  void tend_ballast();
  void release_ballast();

 private:
  std::string ballast_path() const { return folder_ + "/ballast"; }
  void remove_backups(std::int64_t missing_bytes, bool even_in_vain) EXCLUDES(mutex_);

  std::string folder_;
  DiskSettings settings_;
  mutable Mutex mutex_;
  std::atomic<bool> failed_ = false;
  std::optional<Problem> failure_ GUARDED_BY(mutex_);
  std::vector<std::string> backups_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
