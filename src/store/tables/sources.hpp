#pragma once

#include <string>
#include <vector>

#include "json/view.hpp"
#include "model/record.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

struct StoredSource {
  std::string name;
  /// Tells it from an earlier one of its name.
  std::int64_t made = 0;
  /// Without `kind` where damage has taken that.
  JsonText spec;
  bool from_file = false;
  /// The reason, or empty.
  std::string paused;

  bool operator==(const StoredSource&) const = default;
};

/// None in a format that has no sources.
std::vector<StoredSource> load_sources(Database& database);
void save_source(Database& database, const StoredSource& source);
/// Leaves its settings as they are.
void save_source_standing(Database& database, const std::string& name, std::string_view paused, bool from_file);
/// Those that are paused already keep their reasons.
void pause_sources(Database& database, std::string_view reason);
/// With its state and its failed messages.
void delete_source(Database& database, const std::string& name);
/// Keeps only its kind, and `why` as the member `lost`. It fails until it is given settings again.
void lose_source_settings(Database& database, StoredSource source, std::string_view why);

/// The record is removed, and no retry of a failed message that came before `seq` is to bring it back.
void outdate_failed_messages(Database& database, const RecordKey& key, Seq seq);

std::string load_source_state(Database& database, const std::string& name);
void save_source_state(Database& database, const std::string& name, std::string_view state);

}  // namespace outboxd
