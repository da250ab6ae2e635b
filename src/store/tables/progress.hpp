#pragma once

#include <functional>
#include <map>
#include <vector>

#include "model/notes.hpp"
#include "model/progress.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// The last save, without its changes.
ProgressSave load_last_save(Database& database);
/// What concerns a destination that has since been deleted is passed over.
void commit_save(Database& database, const ProgressSave& save);

void scan_heads(Database& database, DestinationId destination, const std::function<void(const Head&)>& visit);

/// What the last save says that one destination is owed.
class SavedProgress {
 public:
  SavedProgress(Database& database, const Progress& progress);

  /// Nothing earlier is owed.
  Seq first() const { return std::min(progress_.frontier, lowest_floor_.value_or(seq_max)); }
  /// For an entry that the destination's filter takes.
  bool owes(Seq seq, const std::string& group) const;

 private:
  Database& database_;
  Progress progress_;
  std::optional<Seq> lowest_floor_;
  bool has_spans_;
};

void save_settled(Database& database, DestinationId destination, const Settled& settled);
/// For a mirror: the discarded delivery that the change at `seq` had been merged into.
std::optional<Seq> find_discarded_carrier(Database& database, DestinationId destination, const std::string& subject,
                                          Seq seq);
/// Also true of an entry that was delivered in the midst of a span that was later discarded.
bool was_discarded(Database& database, DestinationId destination, Seq seq);
Drop why_dropped(Database& database, DestinationId destination, Seq seq);

void load_notes(Database& database, DestinationId destination, Notes& notes);
void save_note(Database& database, DestinationId destination, const NoteChange& note);

std::map<DestinationId, std::int64_t> count_dead_letters(Database& database);

}  // namespace outboxd
