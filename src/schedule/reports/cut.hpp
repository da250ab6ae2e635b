// A *cut* is where one report ends and the next begins. It is a place in the outbox and no time of day, so each record
// was created on one side of it, whatever the calendar did.
#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "base/zone.hpp"
#include "store/transaction.hpp"

namespace outboxd {

struct Cut {
  /// The last seq before it.
  Seq seq{};
  /// No entry before it is later than this, and none after it earlier.
  Instant at;
  /// What the report calls it.
  WallTime time;

  /// Moves it back, no further than `limit`, past the entries that were stamped from `time` through `now`. Under a
  /// steady calendar, records then lie on the side that their `created_at` says.
  void move_to_its_time(Database& database, Seq limit, WallTime now);
};

/// That of the last report under that key.
std::optional<Cut> find_cut(Database& database, std::string_view key, std::string_view collection);
/// It outlasts the scheduled event. Past a limit, the oldest whose keys are no longer scheduled are forgotten.
void save_cut(Transaction& transaction, std::string_view key, std::string_view collection, const Cut& cut);

/// Tells which of a collection's records were created after a cut. A record keeps only the seq of its last write, so
/// for one that was changed since, its `created_at` has to tell. Where the box may have given that stamp on both sides
/// of the cut, the outbox does. A copy counts by when it arrived.
class CreatedAfter {
 public:
  /// The connection must be in no transaction, and outlive this.
  CreatedAfter(const Cut& cut, std::string collection, const Timeline& timeline, Database& database);

  /// None of them but a copy has an earlier `created_at`.
  WallTime earliest() const { return earliest_; }
  bool holds(const Record& record);

 private:
  bool has_creation(const Record& record);

  Cut cut_;
  std::string collection_;
  Database& database_;
  WallTime earliest_;
  /// The stamps that may have been given before the cut, of those from `earliest_` on.
  std::vector<TimeSpan> stamps_before_;
  /// None of those was given again after this.
  Instant overlap_ends_;
  /// Digests of the ids and stamps of the records that were created with such a stamp, up to `read_through_`.
  std::unordered_set<std::int64_t> creations_;
  Seq read_through_;
};

}  // namespace outboxd
