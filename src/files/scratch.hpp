#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/problem.hpp"

namespace outboxd {

class Database;
class Store;

/// An import's scratch database in the data folder. Its file has no name, so its space comes back however the process
/// ends. One thread at a time.
class Scratch {
 public:
  explicit Scratch(Store& store);
  ~Scratch();

  Database& database() { return *database_; }

  /// Says that the row at `line` has added that much. Throws `disk_full` rather than take the disk to its floor, where
  /// other writes would be refused.
  void count(std::int64_t line, std::int64_t bytes);

  /// The free bytes above the floor.
  std::int64_t room() const;
  /// Returns whether there is that much `room`, if need be once old backups have given way.
  bool make_room_for(std::int64_t bytes);

 private:
  Store& store_;
  std::unique_ptr<Database> database_;
  std::int64_t bytes_ = 0;
  std::int64_t bytes_at_last_look_ = 0;
};

Problem import_does_not_fit(const std::string& reason);

}  // namespace outboxd
