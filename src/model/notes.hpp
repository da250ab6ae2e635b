#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/mutex.hpp"

namespace outboxd {

/// A destination's own small memory, such as a rate window. It is saved with the destination's progress, so it
/// survives restarts and travels in backups; a power cut may undo the last second. Callable from any thread.
/// Keys that start with `lane.` are the dispatcher's.
class Notes {
 public:
  /// A value of nothing means that the key was erased.
  using Changes = std::map<std::string, std::optional<std::string>>;

  std::optional<std::string> get(const std::string& key) const;
  std::map<std::string, std::string> with_prefix(const std::string& prefix) const;
  void set(const std::string& key, std::string value);
  void erase(const std::string& key);

  /// Applies what was saved, without counting it as a change.
  void restore(const std::string& key, const std::optional<std::string>& value);
  /// What changed since the last call.
  Changes take_changes();

 private:
  mutable Mutex mutex_;
  std::map<std::string, std::string> values_ GUARDED_BY(mutex_);
  Changes changes_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
