#pragma once

#include <optional>
#include <string>

#include "base/key_ring.hpp"
#include "sqlite/log_vfs.hpp"
#include "sqlite/page_sizes.hpp"
#include "sqlite/read_pool.hpp"
#include "store/disk.hpp"
#include "store/folder.hpp"
#include "store/tables/damage.hpp"
#include "store/writer.hpp"

namespace outboxd {

struct StoreSettings {
  DataFolder folder;
  /// The box's name in events. Empty for the one chosen at first start.
  std::string source;
  DiskSettings disk;
  /// Names a SQLite VFS; empty means the system's.
  std::string vfs;
  /// Seals destinations' secrets, unless it is empty.
  KeyRing keys;
  /// False for whoever leaves the destinations alone, and so can open sealed data without its key.
  bool needs_key = true;
  /// For a database that is yet to be made.
  std::int64_t page_bytes = small_page_bytes;
  ClockSettings clock;
};

/// The SQLite database, which is the truth: everything else in the data folder can be rebuilt from it.
class Store {
 public:
  /// Opens or makes it, and migrates it. The caller holds the folder's lock. Without the key that the data needs, it
  /// throws before it changes anything.
  Store(StoreSettings settings, const Clock& clock, Random& random);

  Writer& writer() { return writer_; }
  ReadPool& readers() { return readers_; }
  Disk& disk() { return disk_; }
  /// Raised by any of the connections.
  DamageSigns& damage_signs() { return damage_signs_; }

  const DataFolder& folder() const { return settings_.folder; }
  const KeyRing& keys() const { return settings_.keys; }
  const BoxClock& clock() const { return clock_; }
  const std::string& source() const { return source_; }
  /// Unique to this data folder and its backups.
  const std::string& lineage() const { return lineage_; }
  /// Whether this process made the database.
  bool is_new() const { return is_new_; }

 private:
  StoreSettings settings_;
  Disk disk_;
  DamageSigns damage_signs_;
  LogVfs vfs_;
  Database database_;
  bool is_new_;
  BoxClock clock_;
  std::string source_;
  std::string lineage_;
  ReadPool readers_;
  Writer writer_;
};

}  // namespace outboxd
