// Records lie in one table, in the order in which they were made. Reading them so takes each page once, where going by
// id may take a page for each record.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/record.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

struct RecordRow;

/// Reads one collection in the table's order, and holds nothing open between calls. It meets each record once that
/// exists throughout.
class TableScan {
 public:
  /// Whether the collection is so large a part of the table that passing over the rest costs less than going by id.
  static bool pays_for(Database& database, const std::string& collection);

  explicit TableScan(std::string collection) : collection_(std::move(collection)) {}

  /// Goes on until `meet` returns false. It gets null for a row that is another collection's, or damaged.
  void go_on(Database& database, const std::function<bool(Record*)>& meet);

 private:
  bool is_known_other(const Rows& row) const;
  std::optional<Record> own_record_in(Database& database, RecordRow row);

  std::string collection_;
  std::int64_t rowid_ = 0;
  /// Collections that a sound row has named. Any other name may be ours, damaged.
  std::vector<std::string> others_;
};

}  // namespace outboxd
