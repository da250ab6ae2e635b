#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/problem.hpp"

namespace outboxd {

class Database;
class Store;

/// A long job's scratch database in the data folder. Its file has no name, so its space comes back however the process
/// ends. One thread at a time.
class Scratch {
 public:
  /// `job` is a string literal, and names it in messages.
  explicit Scratch(Store& store, std::string_view job = "import");
  ~Scratch();

  /// It is made when it is first asked for.
  Database& database();

  /// Says that the row at `line`, which is zero where there is no file, has added that much. Throws `disk_full` rather
  /// than take the disk to its floor, where other writes would be refused.
  void count(std::int64_t line, std::int64_t bytes);

  /// The free bytes above the floor.
  std::int64_t room() const;
  /// Throws `disk_full` unless there is that much `room` for records and events, if need be once old backups have given
  /// way.
  void demand_room_for(std::int64_t bytes);

 private:
  bool make_room_for(std::int64_t bytes);
  Problem does_not_fit(const std::string& reason) const;

  Store& store_;
  std::string_view job_;
  std::unique_ptr<Database> database_;
  std::int64_t bytes_ = 0;
  std::int64_t bytes_at_last_look_ = 0;
};

}  // namespace outboxd
