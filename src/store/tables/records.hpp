#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/problem.hpp"
#include "store/transaction.hpp"

namespace outboxd {

/// Never gives altered data: a damaged record is mended from its event, or else `data_damaged` is thrown.
std::optional<Record> find_record(Database& database, const RecordKey& key);
/// Takes a damaged record for one that is not there.
std::optional<Record> find_sound_record(Database& database, const RecordKey& key);
/// Gives a damaged record too, with null for its data.
std::optional<Record> find_record_to_replace(Database& database, const RecordKey& key);

bool is_damaged(const Record& record);
Problem damaged_record_problem(const RecordKey& key);

/// The row alone, with its checksum, for whoever mends one.
void write_record_row(Database& database, const std::string& collection, const Record& record, bool replaces);
/// Stores the record with its checksum. `stored` is what `find_record_to_replace` gave.
void save_record(Transaction& transaction, const std::string& collection, const Record& record,
                 const std::optional<Record>& stored);
void delete_record(Transaction& transaction, const std::string& collection, const Record& stored);

struct RecordRange {
  std::string collection;
  std::string prefix;
  /// Starts past this id, in the direction of travel.
  std::optional<std::string> after;
  bool descending = false;
};

/// Visits records by id, bytewise, until `visit` returns false. `visit` must not wait, since a snapshot stays open.
/// Damaged records are passed over.
void scan_records(Database& database, const RecordRange& range, const std::function<bool(Record)>& visit);

bool has_records(Database& database, std::string_view collection);

struct Collection {
  std::string name;
  std::int64_t records = 0;
};

/// Those that hold records, by name.
std::vector<Collection> list_collections(Database& database);

}  // namespace outboxd
