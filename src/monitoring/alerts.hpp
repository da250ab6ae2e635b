#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/mutex.hpp"
#include "monitoring/status.hpp"
#include "store/tables/alerts.hpp"

namespace outboxd {

struct AlertSettings {
  std::int64_t backlog_events = 1000;
  Duration backlog_age = 5min;
  /// How long a destination may fail before that is an alert.
  Duration failing_for = 0s;
  std::int64_t dead_letters = 1;
  std::int64_t disk_low_bytes = 256 * mib;
  /// An alert that comes and goes is announced at most once in this time.
  Duration quiet = 5min;
  /// How long another box may say nothing.
  Duration peer_silent = 15min;
};

struct BackupState {
  std::optional<WallTime> last_at;
  /// Of the latest try, if it failed.
  std::optional<std::string> last_error;
  /// The last one was made of damaged data.
  bool damaged = false;
};

/// Says what is wrong now, and announces changes as events. Callable from any thread.
class Alerts {
 public:
  Alerts(Store& store, AlertSettings settings);

  /// The alerts that hold in `status`, each with the time it was first seen.
  std::vector<Alert> evaluate(const Status& status);
  /// Appends `raised` and `cleared` events for what changed.
  void announce(const Status& status) EXCLUDES(announcing_);

  BackupState backup() const;
  void set_backup(BackupState state);
  /// Empty without TLS.
  std::optional<WallTime> certificate_expiry() const;
  void set_certificate_expiry(WallTime time);
  /// Raises an alert of the whole box, or with no `detail` clears it.
  void set_condition(const std::string& name, const std::optional<std::string>& detail);
  /// Makes these all the alerts that `reporter` raises. Their `since` is filled in here.
  void set_conditions(const std::string& reporter, std::vector<Alert> alerts);
  AlertSettings settings() const;
  void reconfigure(const AlertSettings& settings);

 private:
  using Key = std::pair<std::string, std::string>;

  std::vector<Alert> conditions(const Status& status) const REQUIRES(mutex_);

  Store& store_;
  mutable Mutex mutex_;
  AlertSettings settings_ GUARDED_BY(mutex_);
  BackupState backup_ GUARDED_BY(mutex_);
  std::optional<WallTime> certificate_expiry_ GUARDED_BY(mutex_);
  /// Details by name.
  std::map<std::string, std::string> set_conditions_ GUARDED_BY(mutex_);
  std::map<std::string, std::vector<Alert>> reported_ GUARDED_BY(mutex_);
  std::vector<Alert> damage_ GUARDED_BY(mutex_);
  std::map<Key, WallTime> since_ GUARDED_BY(mutex_);
  /// Taken before the other.
  Mutex announcing_;
  std::map<Key, Alert> announced_ GUARDED_BY(announcing_);
  /// Of those that are still in their quiet time.
  std::map<Key, Instant> announced_at_ GUARDED_BY(announcing_);
};

}  // namespace outboxd
