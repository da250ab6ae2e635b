#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/sqlite.hpp"
#include "domain/record.hpp"

namespace outboxd {

std::optional<Record> find_record(Database& database, const RecordKey& key);

struct RecordRange {
  std::string collection;
  std::string prefix;
  /// Starts past this id, in the direction of travel.
  std::optional<std::string> after;
  bool descending = false;
};

/// Visits records by id, bytewise, until `visit` returns false. `visit` must not wait, since a snapshot stays open.
void scan_records(Database& database, const RecordRange& range, const std::function<bool(Record)>& visit);

struct Collection {
  std::string name;
  std::int64_t records = 0;
};

/// Those that hold records, by name.
std::vector<Collection> list_collections(Database& database);

}  // namespace outboxd
