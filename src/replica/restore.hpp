// Getting a database back out of a replica.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "replica/chain.hpp"
#include "replica/read_ahead.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

struct ReplicaRestoreRequest {
  /// An empty or absent file.
  std::string path;
  /// Empty for the latest moment.
  std::optional<WallTime> at;
  /// The folder of the one branch to read. Empty to choose.
  std::string branch;
  /// Hears how many of the stored bytes are done. Once that is all, it is called again and again while the database
  /// is checked. A `Problem` that it throws ends the work. May be null.
  std::function<void(std::int64_t done, std::int64_t total)> on_progress;
  /// Spends more downloads on damage. Where the moment cannot be restored, the hint names the last that can; and
  /// records that the box had lost are taken from the last moment before that.
  bool offers_another = false;
  /// Mends a database that its sound objects give damaged, and lists in it what that lost, instead of refusing.
  bool salvages = false;
  Connections connections;
  /// Takes the last moment up to the object of this number, whatever the time.
  std::optional<std::int64_t> number;
};

struct RestoredMoment {
  Branch branch;
  WallTime at;
  /// Of the object that ends it.
  std::int64_t number = 0;
  std::int64_t objects = 0;
  std::int64_t bytes = 0;
  /// Where a box that goes on from here writes, but for its `random`.
  Branch successor;
  /// What else the replica holds that whoever restores should know of, in sentences.
  std::vector<std::string> remarks;
};

/// Downloads and verifies every object that the moment needs, makes the database, and surveys it. It changes nothing in
/// the replica. Throws `data_damaged` if an object is missing or not sound, `not_found` if there is no such moment, and
/// an `ObjectFault` if the replica or a key cannot be had.
RestoredMoment fetch_database(ObjectStore& objects, const KeyRing& keys, const ReplicaRestoreRequest& request);

/// For a restored database that goes into use: its box will carry the replica on, in a branch of its own.
void take_over_replica(Database& database, const RestoredMoment& restored, Random& random);

}  // namespace outboxd
