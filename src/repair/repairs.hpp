#pragma once

#include <atomic>
#include <optional>

#include "repair/inspection.hpp"
#include "store/store.hpp"

namespace outboxd {

class Dispatcher;
class ProgressSaver;

/// Looks into the damage that any reader of the running box has met, and repairs it. Writes wait during a repair, and
/// reads and deliveries go on. One thread at a time, but for `survey_now` and `stop`.
class Repairs {
 public:
  Repairs(Store& store, Dispatcher& dispatcher, ProgressSaver& saver);

  /// Returns how long until it should be called again, unless a sign of damage rings.
  Duration run_once();
  /// Before the first write: makes the indexes of an upgraded database agree with its records.
  void prove_indexes();

  /// On a connection of its own. Throws a `Problem` once it is stopped.
  Survey survey_now(Depth depth);
  void stop() { stopping_ = true; }

 private:
  void look_into(const std::string& sign);
  void repair(const Survey& found);
  void reconcile_mirrors();
  std::optional<std::string> file_gone() const;

  Store& store_;
  Dispatcher& dispatcher_;
  ProgressSaver& saver_;
  std::uint64_t log_inode_;
  bool failed_ = false;
  Duration backoff_{};
  Instant not_before_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace outboxd
