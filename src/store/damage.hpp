#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/codes.hpp"
#include "base/mutex.hpp"
#include "base/sqlite.hpp"
#include "base/worker.hpp"
#include "domain/record.hpp"

namespace outboxd {

namespace code {
inline constexpr Code data_damaged{500, "data_damaged"};
}  // namespace code

/// One line of the list of what was found damaged. With neither flag, it was mended.
struct Damage {
  std::string detail;
  /// It could not be saved, and no operator has cleared that yet.
  bool lost = false;
  /// The database in use is the worse for it, so an earlier backup may hold more.
  bool damaged = false;
  /// The subject of the record that it is about.
  std::optional<std::string> record;
  /// The first and last of the events that it is about.
  std::optional<std::pair<Seq, Seq>> events;
  WallTime found_at;
  std::int64_t id = 0;
};

/// Adds to the list, which keeps every loss and the latest of what was mended.
void list_damage(Database& database, const Damage& damage);
/// Visits the lines past `after_id`, oldest first, until `visit` returns false.
void scan_damage(Database& database, std::int64_t after_id, const std::function<bool(Damage)>& visit);
/// Empties the list, but for records that are still damaged. Returns how many losses it cleared.
std::int64_t clear_damage(Database& database);

/// What the list comes to: the first few details and a count of the rest. Each is empty if there is none.
struct DamageSummary {
  std::string lost;
  std::string damaged;
};

DamageSummary summarise_damage(Database& database);

/// What the running box knows of damage besides that list. Callable from any thread.
class Suspicion {
 public:
  /// A reader has met a sign of damage.
  void raise(const std::string& what) EXCLUDES(mutex_);
  /// The first sign that has not been looked into.
  std::optional<std::string> pending() const EXCLUDES(mutex_);
  void lay_to_rest() EXCLUDES(mutex_);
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
