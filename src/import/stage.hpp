#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace outboxd {

class Database;
class Store;

struct StagedRow {
  std::string id;
  JsonText record;
};

/// An import's checked rows, in a scratch database in the data folder. Its file has no name, so its space comes back
/// however the process ends. Memory does not grow with the rows. One thread at a time.
class Stage {
 public:
  explicit Stage(Store& store);
  ~Stage();

  /// Adds the row, or returns the line of the earlier one that has its id. Throws `disk_full` rather than take the disk
  /// to its floor, where other writes would be refused.
  std::optional<std::int64_t> add(std::int64_t line, std::string_view id, JsonView record);

  /// Throws `disk_full` unless there is room to store the rows and their events.
  void check_room(const std::string& collection);

  std::int64_t size() const { return rows_; }
  /// The next few rows after the first `done`, in the file's order.
  std::vector<StagedRow> group_after(std::int64_t done);

 private:
  std::int64_t room() const;

  Store& store_;
  std::unique_ptr<Database> database_;
  std::int64_t rows_ = 0;
  std::int64_t bytes_ = 0;
  std::int64_t bytes_at_last_look_ = 0;
};

}  // namespace outboxd
