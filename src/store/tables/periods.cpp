#include "store/tables/periods.hpp"

#include <algorithm>

#include "store/tables/counters.hpp"

namespace outboxd {

namespace {

std::vector<Period> load_periods(Database& database) {
  std::vector<Period> periods;
  for (Rows rows = database.query("SELECT * FROM periods ORDER BY began"); rows.next();) {
    const auto duration = [&](int column) { return Duration(rows.integer(column)); };
    periods.push_back({rows.instant(0), rows.integer(1) != 0, duration(2), duration(3), duration(4), duration(5),
                       rows.instant(6), duration(7), duration(8)});
  }
  return periods;
}

}  // namespace

SavedClock load_clock(Database& database) {
  return {Instant(Duration(read_counter(database, "box_time"))), load_periods(database),
          WallTime(Duration(read_counter(database, "last_event_time")))};
}

void save_periods(Database& database, const std::vector<Period>& periods) {
  const std::vector<Period> stored = load_periods(database);
  const auto holds = [](const std::vector<Period>& all, const Period& period) {
    const auto found = std::ranges::lower_bound(all, period.began, {}, &Period::began);
    return found != all.end() && *found == period;
  };
  for (const Period& old : stored) {
    if (!holds(periods, old)) database.run("DELETE FROM periods WHERE began = ?", old.began);
  }
  for (const Period& each : periods) {
    if (holds(stored, each)) continue;
    database.run("INSERT INTO periods VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", each.began, each.starts_run,
                 each.calendar.count(), each.stamped.count(), each.corrected.count(), each.unsettled.count(),
                 each.unsettled_since, each.leap.count(), each.advanced.count());
  }
}

}  // namespace outboxd
