#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/codes.hpp"
#include "model/record.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

namespace code {
inline constexpr Code data_damaged{500, "data_damaged"};
}  // namespace code

/// The first and the last of some seqs in a row.
using Stretch = std::pair<Seq, Seq>;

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

/// `13 events are lost: seq 100 to 112`. Some of those up to `pruned_through` may have been pruned before.
Damage lost_events(Stretch stretch, Seq pruned_through);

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

}  // namespace outboxd
