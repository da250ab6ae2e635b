#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "backup/erased_copies.hpp"
#include "base/files.hpp"
#include "base/shared_value.hpp"
#include "base/worker.hpp"

namespace outboxd {

class Alerts;
class ProgressSaver;
class DraftFile;
class Store;

struct BackupSettings {
  /// Empty for no scheduled backups.
  std::optional<Duration> every;
  std::int64_t keep = 7;
  /// Empty for `backups` in the data folder.
  std::string folder;

  bool operator==(const BackupSettings&) const = default;
};

/// The running server's backups, one at a time: on a schedule, and on request.
///
/// The schedule's only memory is its files. Their names carry the database's lineage, so that a box never removes
/// another's backups, nor those of the data that it lost; and a number, so that their order needs no clock. One of
/// damaged data says so in its name, and never takes the place of the last sound one. Those on the data's disk give way
/// to writes, but for these two.
class Backups {
 public:
  Backups(Store& store, ProgressSaver& saver, Alerts& alerts, BackupSettings settings);
  ~Backups() { stop(); }

  /// Gives `run_once` a thread.
  void start();
  /// Gives up a backup that is under way, and refuses further ones.
  void stop();
  /// Takes effect at the next `run_once`. Callable from any thread.
  void reconfigure(const BackupSettings& settings);

  /// Tends the copies that hold erased records. Makes the scheduled backup if it is due, and tells the alerts how that
  /// went. Returns how long until the next call.
  Duration run_once();
  /// Callable from any thread.
  std::vector<ErasedCopy> erased_copies() const;
  /// A fresh backup, open for reading. It has no name, so its space comes back when it is closed.
  /// Callable from any thread.
  Descriptor make_nameless(bool allow_damage);

 private:
  /// When a backup was begun.
  struct Moment {
    Instant at;
    /// By the calendar.
    WallTime stamp;
  };

  void adopt(const BackupSettings& settings);
  void resume_schedule();
  void make_scheduled();
  Duration until_due() const;
  /// Those of this lineage that lie in the data folder.
  std::vector<std::string> own_files() const;
  void offer_to_disk();
  /// Returns what is damaged in it, or empty.
  std::string fill(const DraftFile& draft, bool allow_damage);

  Store& store_;
  ProgressSaver& saver_;
  Alerts& alerts_;
  SharedValue<BackupSettings> wanted_;
  BackupSettings settings_;
  /// How the paths of this lineage's scheduled backups start.
  std::string prefix_;
  std::optional<Moment> last_;
  Instant not_before_;
  Mutex one_at_a_time_;
  std::atomic<bool> stopping_ = false;
  Bell bell_;
  std::optional<Worker> worker_;
};

}  // namespace outboxd
