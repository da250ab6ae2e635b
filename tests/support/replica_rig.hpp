#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "replica/replicator.hpp"
#include "replica/restore.hpp"
#include "support/rig.hpp"

namespace outboxd::test {

/// Every row of every table that a restore must give back, by table.
using Contents = std::map<std::string, std::vector<std::string>>;

Contents contents_of(Database& database);

/// A replica in a real folder, behind a link that the test can break.
struct Remote {
  enum class Link { up, down, refuses_puts, loses_answers, refuses_removals };

  std::unique_ptr<ObjectStore> open();
  /// Past the link, as whoever restores on another machine.
  std::unique_ptr<ObjectStore> open_directly() const;
  /// The paths of all its files, in order.
  std::vector<std::string> files() const;
  /// What a restore gives. With `into`, that becomes the folder's database, ready to carry the replica on.
  Contents restore(ReplicaRestoreRequest request = {}, const DataFolder* into = nullptr);

  TempFolder folder;
  KeyRing keys = KeyRing().rotated();
  Link link = Link::up;
  /// Hears of each try to store an object.
  std::function<void(const std::string& name)> on_put = [](const std::string& /*name*/) {};
  std::int64_t puts = 0;
  std::int64_t bytes_put = 0;
  /// Requests that the link has failed.
  std::int64_t failures = 0;
};

/// A rig whose box has a replica.
class ReplicaRig : public Rig {
 public:
  explicit ReplicaRig(Remote& remote, std::uint64_t seed = 1);

  /// Lets `every` pass, and ships until nothing is due or the link fails.
  void sync();
  /// Stops the box, does `meanwhile`, and starts it again.
  void reboot(Stop how, const std::function<void()>& meanwhile = {});
  /// Makes this box a copy of the other's disk.
  void clone(ReplicaRig& other);
  void restore_from_replica(ReplicaRestoreRequest request = {});
  Contents contents() { return contents_of(*store->readers().for_api()); }
  bool alerts(const std::string& name);

  Remote& remote;
  ReplicaSettings replica_settings;
  std::unique_ptr<Replicator> replicator;

 private:
  void attach();
};

/// What a restore that has to fail throws.
Problem refusal(Remote& remote, ReplicaRestoreRequest request = {});
/// The time of the latest moment.
WallTime last_at(ReplicaRig& rig);

}  // namespace outboxd::test
