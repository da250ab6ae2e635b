// Events that wait for their time outside the outbox. Nothing of them is kept in memory, and none is given altered.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "store/tables/damage.hpp"
#include "store/transaction.hpp"

namespace outboxd {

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

  /// With its times as they would have been under the calendar that is known now.
  ScheduledEvent corrected(const Timeline& timeline) const;
};

/// Replaces any that has the same key.
void schedule_event(Transaction& transaction, ScheduledEvent event);
/// False if there is none.
bool cancel_scheduled(Transaction& transaction, std::string_view key);

/// Throws `data_damaged` for one that fails its checksum.
std::optional<ScheduledEvent> find_scheduled(Database& database, std::string_view key);
std::optional<std::string> type_of_scheduled(Database& database, std::string_view key);
/// How long none can come due, as far as is known. Empty if none is scheduled.
std::optional<Duration> time_to_first_scheduled(Database& database, const BoxClock::Reading& time);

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

/// Moves a bounded number of those that are due into the outbox, soonest first. A damaged one is listed as lost.
/// Each has an id that follows from its row, so it has the same if a restore makes it go again. False if it did
/// nothing.
bool emit_due_events(Transaction& transaction);

/// Stores the corrected times of a few that were scheduled since `from`, the latest below that id first, so that lists
/// are in order again. Returns the id to go on below, unless it is done.
std::optional<std::int64_t> correct_scheduled(Transaction& transaction, Instant from, std::int64_t below_id);

/// Has the scheduler work out afresh when each is due, which its checksum does not vouch for.
void forget_alarms(Database& database);
/// Removes those that fail their checksums, and says which.
std::vector<Damage> remove_damaged_scheduled(Database& database);

}  // namespace outboxd
