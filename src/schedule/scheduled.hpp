// Events that wait for their time outside the outbox. Nothing of them is kept in memory, and none is given altered.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schedule/rule.hpp"
#include "store/tables/damage.hpp"
#include "store/transaction.hpp"

namespace outboxd {

namespace code {
inline constexpr Code too_many_reports{422, "too_many_reports"};
}  // namespace code

struct ScheduledEvent {
  std::string key;
  WallTime deliver_at;
  WallTime created_at;
  std::string type;
  std::optional<std::string> subject;
  std::string traceparent;
  JsonText data;
  /// It was given as the duration between the two times, which no step of the calendar shortens.
  bool is_delay = false;
  /// The box time at which it was scheduled, and a random number for its id. `schedule_event` sets both. The
  /// number is zero in a row from before format 11, whose checksum covers neither.
  Instant at;
  std::int64_t nonce = 0;
  /// With `repeat`, all of the above is of its next time, and of the moment when that was worked out.
  ScheduleRule rule;
  bool from_file = false;
  /// The latest time that it has gone for, by the settled calendar.
  WallTime last_time;
  /// Rises when its next time is taken back, so that a time which then comes again has another id.
  std::int64_t round = 0;

  /// With its times as they would have been under the calendar that is known now.
  ScheduledEvent corrected(const Timeline& timeline) const;
  /// Tells it from whatever else has had its key. It is no place in the outbox, but is pinned as a record's seq is.
  Seq version() const;
};

/// One going of an event. That of a repeating one stands for all its times that have come.
struct Turn {
  /// The last of them, and the last that the settled calendar has reached.
  WallTime time;
  WallTime settled_time;
  std::optional<WallTime> next;
};

struct DueEvent {
  ScheduledEvent event;
  Turn turn;
};

/// Reports wait apart, since each takes a while.
enum class ScheduledKind { plain, report };

/// Replaces any that has the same key, and returns when it is due. A repeating one finds that out itself, and goes on
/// from the one that it replaces. Throws, before any change, if there would be too many reports.
WallTime schedule_event(Transaction& transaction, ScheduledEvent event);
/// False if there is none.
bool cancel_scheduled(Transaction& transaction, std::string_view key);

/// Throws `data_damaged` for one that fails its checksum.
std::optional<ScheduledEvent> find_scheduled(Database& database, std::string_view key);
std::optional<std::string> type_of_scheduled(Database& database, std::string_view key);
bool is_from_file(Database& database, std::string_view key);
std::vector<std::string> keys_from_file(Database& database);
bool has_repeats(Database& database);
/// How long none can come due, as far as is known. Empty if none is scheduled.
std::optional<Duration> time_to_first_scheduled(Database& database, const BoxClock::Reading& time, ScheduledKind kind);

/// Scheduled events, soonest first.
struct ScheduledQuery {
  /// The time and number of the last one that was read.
  WallTime after_time = WallTime::min();
  std::int64_t after_id = 0;
  /// A pattern, in which `*` stands for anything.
  std::optional<std::string> type;
  std::optional<std::string> subject;
};

/// Moves the query to each match and visits it, until `visit` returns false. It reads a bounded number of rows, and
/// returns true if the caller should call again. Damaged ones are passed over.
bool scan_scheduled(Database& database, ScheduledQuery& query, const std::function<bool(const ScheduledEvent&)>& visit);

/// Moves a bounded number of the plain ones that are due into the outbox, soonest first. A damaged one is listed as
/// lost. Each has an id that follows from its row, so it has the same if a restore makes it go again. False if it did
/// nothing.
bool emit_due_events(Transaction& transaction);

/// Empty if none is due, or if it has not come to one within a bounded number of rows.
std::optional<DueEvent> first_due_report(Transaction& transaction);
/// False if it is no longer scheduled as it was.
bool emit_report(Transaction& transaction, const DueEvent& due, JsonView data);

/// Has a few repeating events past that id follow the calendar and the zones. Returns the id to go on after, unless it
/// is done.
std::optional<std::int64_t> review_repeats(Transaction& transaction, std::int64_t after_id);

/// Stores the corrected times of a few that were scheduled since `from`, the latest below that id first, so that lists
/// are in order again. Returns the id to go on below, unless it is done.
std::optional<std::int64_t> correct_scheduled(Transaction& transaction, Instant from, std::int64_t below_id);

/// Has the scheduler work out afresh when each is due, which its checksum does not vouch for.
void forget_alarms(Database& database);
/// Removes those that fail their checksums, and says which.
std::vector<Damage> remove_damaged_scheduled(Database& database);

}  // namespace outboxd
