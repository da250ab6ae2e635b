// Repair: how a database is checked and mended.
//
// A *survey* reads it all and says what is wrong. Where its pages are sound, the rows that are not are *mended* in
// place. Where they are not, it is *salvaged*: the rows that can be read go to a new file, and are mended there.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "store/checksums/rows.hpp"
#include "store/tables/damage.hpp"

namespace outboxd {

/// What is known from outside the database.
struct OutsideFacts {
  /// To be listed with what is found.
  std::vector<Damage> lines;
  /// The outbox had come this far.
  Seq last_seq{};
  /// Of the last save that was committed, if that is known.
  std::optional<std::int64_t> queue_token;
};

/// What is wrong with the rows of a database whose pages are sound.
struct DamagedRows {
  /// Not sound, or known only by their keys.
  std::vector<RecordRow> records;
  std::vector<EntryRow> entries;
  /// Where entries may have been on pages that are lost.
  std::vector<Stretch> holes;
  /// Those that lost a page or a row.
  std::set<std::string> tables;
  OutsideFacts known;
  /// They were read from broken pages, which may have hidden a record from whoever told a mirror of it.
  /// Where the last hole ends, if it is not known that the outbox reached so far.
  Seq guessed_end{};
  bool are_salvaged = false;
};

/// What mending came to.
struct Mended {
  /// As they were added to the database's list.
  std::vector<Damage> lines;
  /// Destinations or tokens may be missing or altered, so that a person must look at them.
  bool settings_are_lost = false;
  /// Saved progress was set back, to the oldest retained event or to an earlier save. Each save adds to the one before,
  /// so the queue must be rebuilt before the next.
  bool owes_again = false;

  bool lost_something() const;
  void add_mended(std::string detail) { lines.push_back({std::move(detail)}); }
  Damage& add_lost(std::string detail) { return lines.emplace_back(Damage{std::move(detail), true, true}); }
};

/// Makes the database sound and consistent, and lists what that took. The caller has begun a transaction, with foreign
/// keys off. If anything that saved progress rests on has changed, the database disowns its queue.
Mended mend(Database& database, DamagedRows damaged_rows, WallTime now);

/// For a database that goes into use elsewhere: removes the records that are known to be damaged, so that they are
/// only lost.
void write_off_damage(Database& database);

// The steps of `mend`.

/// Leaves every counter sound. Returns false if one could not be proved, and was worked out or left out.
bool mend_counters(Database& database, DamagedRows& damaged_rows, Mended& mended);
/// Returns the last seq that is lost, or zero.
Seq mend_entries(Database& database, const DamagedRows& damaged_rows, Mended& mended);
/// No event up to `doubtful_through` is taken for a record's latest.
void mend_records(Database& database, const DamagedRows& damaged_rows, Seq doubtful_through, Mended& mended);

}  // namespace outboxd
