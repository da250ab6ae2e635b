// The names of a replica's objects. They say all that is needed to plan a restore or to prune, so neither downloads
// anything for that. An object is authenticated together with its name.
//
//   outboxd-LINEAGE-START-RANDOM[-aside or -from-PARENT]/THOUSAND/NUMBER-TIME-ID-PREVIOUS-RUN-INSTANT-FLAGS
//
// Those of format 8 have no RUN and INSTANT.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/random.hpp"
#include "base/time.hpp"

namespace outboxd {

/// The folder in a replica that one box writes.
struct Branch {
  static constexpr std::string_view prefix = "outboxd-";

  /// Stands for the lineage of the data.
  std::string lineage;
  /// The number of its first object. In a restored box's branch, it is the next after the branch that it takes over.
  std::int64_t start = 1;
  std::string random;
  /// Its box lacks data that the replica had, so a restore takes it only when asked to, or when there is no other.
  bool is_aside = false;
  /// In a restored box's branch, the `random` of the one that it takes over.
  std::string parent;

  static Branch begin(std::string_view lineage, std::int64_t start, bool is_aside, Random& random);
  static std::string lineage_tag(std::string_view lineage);
  /// Empty for a folder that is not ours.
  static std::optional<Branch> parse(std::string_view folder);

  std::string text() const;
  /// What the names of its objects start with.
  std::string folder() const { return text() + '/'; }
  /// Sorts just before the names of the objects with that number.
  std::string before(std::int64_t number) const;

  bool operator==(const Branch&) const = default;
};

/// One object of a branch.
struct ObjectName {
  std::int64_t number = 0;
  /// When its rows were read, by its box's clock as it then stood. `date_objects` corrects it.
  WallTime time;
  /// Random, and never zero.
  std::uint64_t id = 0;
  /// The id of the object that it follows, or zero where the chain begins afresh.
  std::uint64_t previous = 0;

  bool starts_snapshot = false;
  bool ends_snapshot = false;
  /// The chain up to here is the database as it was at `time`.
  bool is_moment = false;
  /// The box knew that damage had cost it data.
  bool is_damaged = false;

  /// Random, and the same from a start of the program to its end. Zero where the name has none, nor a box time.
  std::uint64_t run = 0;
  Instant instant;
  /// The calendar was not believed, so `time` is the box's estimate.
  bool is_estimated = false;
  /// The box has corrected the run before this one since that run's last object.
  bool doubts_last_run = false;

  /// A value for `run`.
  static std::uint64_t new_run(Random& random);
  /// Empty for a name that is not ours, or not in that branch.
  static std::optional<ObjectName> parse(const Branch& branch, std::string_view name);
  std::string text(const Branch& branch) const;

  bool operator==(const ObjectName&) const = default;
};

}  // namespace outboxd
