#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/progress.hpp"
#include "store/transaction.hpp"

namespace outboxd {

struct StoredDeadLetter {
  std::int64_t id = 0;
  DestinationId destination{};
  std::string destination_name;
  Seq event{};
  DeadLetter letter;
  /// Empty unless the event is about a record.
  std::string subject;
  /// A later version of that record has arrived at the destination.
  bool is_superseded = false;
};

struct DeadLetterFilter {
  std::optional<std::string> destination;
  std::optional<std::string> last_error;
};

/// Visits matching letters with ids from `first` to `last`, oldest first, until `visit` returns false.
void scan_dead_letters(Database& database, const DeadLetterFilter& filter, std::int64_t first, std::int64_t last,
                       const std::function<bool(StoredDeadLetter)>& visit);
std::int64_t last_dead_letter_id(Database& database);

bool is_dead(Database& database, DestinationId destination, Seq event, Seq entry);
/// For a mirror: whether the change at `seq` was merged into a delivery that died.
bool died_with_another(Database& database, DestinationId destination, const std::string& group, Seq seq);

/// Removes the letter and owes its event again, together.
void redrive_dead_letter(Transaction& transaction, const StoredDeadLetter& stored);
/// Removes the letter, and records that its delivery was given up.
void discard_dead_letter(Transaction& transaction, const StoredDeadLetter& stored, Drop why = Drop::none);
/// The same for each of the event's letters. A mirror whose letter had the notice merged into it is owed the record
/// again, or it would keep the document.
void discard_erased_dead_letters(Transaction& transaction, Seq event);
/// Marks the letters of the record's versions before `event`.
void supersede_dead_letters(Database& database, DestinationId destination, std::string_view subject, Seq event);

struct DeadLetterCause {
  std::string destination;
  std::string last_error;
  std::int64_t count = 0;
  WallTime newest_at;
};

/// The commonest first.
std::vector<DeadLetterCause> dead_letter_causes(Database& database, std::int64_t limit);

}  // namespace outboxd
