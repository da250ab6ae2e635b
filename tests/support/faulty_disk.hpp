#pragma once

#include <memory>
#include <string>

namespace rocksdb {
class Env;
}

namespace outboxd::test {

/// Real files, reached by SQLite through a VFS and by RocksDB through a file system wrapper. It knows which bytes have
/// been synced, and can lose the others or pretend to be full. Syncing costs nothing.
class FaultyDisk {
 public:
  FaultyDisk();
  ~FaultyDisk();

  const std::string& sqlite_vfs() const;
  rocksdb::Env* rocksdb_env() const;

  /// While full, every write fails for lack of space.
  void set_full(bool for_sqlite, bool for_queue);

  /// From now on nothing reaches the disk.
  void cut_power();
  /// Cuts it amid the `count`th sync of SQLite's from now.
  void cut_power_at_sync(int count);
  /// Once every file is closed: tears what was not synced before the cut. Each of SQLite's sectors is old, new or
  /// rubbish, and each of RocksDB's files ends at its last sync, or in a torn sector after it.
  void restore_power();
  /// In its place, for a kill: what was written before the cut stays as it is, synced or not.
  void end_cut();
  bool has_power() const;
  /// How often SQLite has synced a file.
  int syncs() const;
  /// All that has been written is on the disk.
  void sync();

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace outboxd::test
