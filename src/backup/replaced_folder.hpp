#pragma once

#include <memory>
#include <optional>
#include <string>

#include "backup/past.hpp"
#include "sqlite/draft_file.hpp"
#include "store/folder.hpp"

namespace outboxd {

/// What can still be read of the folder that a restore fills, be it empty, damaged or of an older format. The caller
/// holds the folder's lock, and ends this before it moves any file.
class ReplacedFolder {
 public:
  ReplacedFolder(const DataFolder& folder, WallTime now);

  /// Its database to read, or what could be salvaged of that. Null if there is neither.
  Database* database() const { return database_.get(); }
  /// Empty without a database.
  const std::string& lineage() const { return lineage_; }
  /// By its database and its queue.
  const Past& past() const { return past_; }
  /// Its database is sound, and nothing in the folder shows that it lacks a write.
  bool has_every_write() const { return has_every_write_; }

 private:
  /// Each is false if the database cannot be had that way.
  bool read_as_it_is(const DataFolder& folder);
  bool read_salvaged(const DataFolder& folder, WallTime now);
  void read(std::unique_ptr<Database> database);
  void read_queue(const DataFolder& folder);

  std::optional<DraftFile> salvaged_;
  std::unique_ptr<Database> database_;
  std::string lineage_;
  Past past_;
  bool has_every_write_ = false;
};

}  // namespace outboxd
