// The list of erasures under way, and the events that hold an erased record's values. `Eraser` says in what order they
// go.
#pragma once

#include <span>
#include <vector>

#include "model/erased.hpp"
#include "model/local_copies.hpp"
#include "store/transaction.hpp"

namespace outboxd {

enum class ErasureStage { withdrawing, wiping };

/// In the commit that removes the record and appends the notice. Scheduled events with its subject go at once.
void begin_erasure(Transaction& transaction, const RecordKey& key, Seq notice);
std::int64_t count_erasures(Database& database);
/// Whether any erasure up to that notice is yet to be withdrawn.
bool is_withdrawing(Database& database, Seq notice);
/// Those at this stage, oldest first up to a limit.
ErasedSubjects load_erasures(Database& database, ErasureStage stage);
/// Takes what `load_erasures` gave to the next stage, or off the list.
void finish_stage(Transaction& transaction, ErasureStage stage, const ErasedSubjects& subjects);

/// A search of the outbox, which has no index by subject, since every write would pay for it.
struct ErasedEntries {
  /// The events with those subjects, in order.
  std::vector<Seq> events;
  /// The alerts that quote a destination's error.
  std::vector<Seq> alerts;
  Seq searched_through{};

  /// Reads a bounded number of rows, so that no snapshot stays open for long. Returns true if more is left.
  bool search_some(Database& database, const ErasedSubjects& subjects);
};

/// The events and all their redrives and replays, in order.
std::vector<Seq> with_repeats(Database& database, std::span<const Seq> events);
void note_dead_letters(Database& database, std::span<const Seq> events, ErasedErrors& errors);
/// Takes the data out of the first few events, and deletes their dead letters. Returns how many it has done. No
/// delivery of them may be owed, other than to a mirror.
std::size_t blank_events(Transaction& transaction, std::span<const Seq> events);
/// Each takes the errors out of alerts' details.
void reword_announced_alerts(Transaction& transaction, const ErasedErrors& errors);
void reword_alert_events(Transaction& transaction, std::span<const Seq> events, const ErasedErrors& errors);

}  // namespace outboxd
