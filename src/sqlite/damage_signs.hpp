#pragma once

#include <optional>
#include <string>

#include "base/mutex.hpp"
#include "base/worker.hpp"

namespace outboxd {

/// What the running box knows of damage besides the database's own list. Callable from any thread.
class DamageSigns {
 public:
  /// A reader has met a sign of damage.
  void raise(const std::string& what) EXCLUDES(mutex_);
  /// The first sign that has not been looked into.
  std::optional<std::string> pending() const EXCLUDES(mutex_);
  void clear_pending() EXCLUDES(mutex_);
  /// Rung when it is raised anew.
  Bell& bell() { return bell_; }

  /// Why the last repair failed, if it did.
  void note_unrepaired(std::optional<std::string> why) EXCLUDES(mutex_);
  /// Damage that is mended at once is still worth an alert, so it is kept until that has been announced.
  void note_mended(std::optional<std::string> what) EXCLUDES(mutex_);
  /// The gravest of the three, or empty.
  std::string describe() const EXCLUDES(mutex_);

 private:
  mutable Mutex mutex_;
  std::optional<std::string> pending_ GUARDED_BY(mutex_);
  std::optional<std::string> unrepaired_ GUARDED_BY(mutex_);
  std::optional<std::string> mended_ GUARDED_BY(mutex_);
  Bell bell_;
};

}  // namespace outboxd
