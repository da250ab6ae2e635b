// What stays of an erasure, so that a restore can apply it again. It names no record, since an id may itself be
// personal: a digest can only confirm a subject that is known otherwise, as from a backup.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/event.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// Older ones are forgotten.
inline constexpr int erasures_remembered_max = 100'000;

/// The same subject in another lineage is another record, and has another digest.
std::string erasure_digest(std::string_view lineage, std::string_view subject);

/// By digest, the seq of each record's latest notice.
class ErasedDigests {
 public:
  void add(const std::string& digest, Seq notice);
  void add(const ErasedDigests& others);
  /// `row` is one of `erased`. False if it fails its checksum, and is left out.
  bool add_row(const Rows& row);
  /// `row` is one of `outbox`, and is left out unless it is a sound notice.
  void add_if_notice(std::string_view lineage, const Rows& row);

  /// Whether it has that erasure of the record, or a later one.
  bool covers(const std::string& digest, Seq notice) const;
  const std::map<std::string, Seq>& all() const { return notices_; }

  /// Adds those of a database, of any format. False if some could not be read.
  bool load(Database& database);
  /// Makes the latest of them, and those that are kept for good, all that the database remembers.
  void save(Database& database) const;

 private:
  std::map<std::string, Seq> notices_;
};

/// In the commit that appends the notice.
void remember_erasure(Database& database, std::string_view subject, Seq notice);

/// The notice of the subject's latest erasure that is remembered.
std::optional<Seq> find_erasure(Database& database, std::string_view lineage, std::string_view subject);

/// A second mark of an erasure, which no number of later ones pushes out. A restore carries it over with the rest.
void remember_for_good(Database& database, std::string_view subject, Seq notice);
bool is_remembered_for_good(Database& database, std::string_view lineage, std::string_view subject);

/// An older format has no such table, and knows of an erasure only while it retains the notice.
bool remembers_erasures(Database& database);

}  // namespace outboxd
