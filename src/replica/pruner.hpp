#pragma once

#include <functional>
#include <memory>

#include "replica/chain.hpp"
#include "replica/shipper.hpp"

namespace outboxd {

/// Looks over the box's branch for missing objects, and removes those that no moment within `keep` needs. It removes
/// nothing that the latest moment needs, nothing while the box's data is damaged, and nothing of a box that has written
/// since this one began.
class Pruner {
 public:
  Pruner(Store& store, const ReplicaSettings& settings, Shipper& shipper, std::unique_ptr<ObjectStore> objects,
         std::function<bool()> is_stopping);

  /// Returns how long until the next call.
  Duration run_once();

 private:
  /// False if a snapshot had to be asked for.
  bool audit(const ReplicaState& state);
  void prune(const ReplicaState& state, const ReplicaState::Snapshot& oldest_needed);
  /// Whether all that it holds is older than `keep`.
  bool is_spent(const Branch& forebear);
  /// Surveys the database, of which the snapshot that is about to replace older ones was made.
  bool is_data_sound();
  void remove_before(const Branch& branch, std::int64_t number);

  Store& store_;
  const ReplicaSettings& settings_;
  Shipper& shipper_;
  std::unique_ptr<ObjectStore> objects_;
  std::function<bool()> is_stopping_;
  std::optional<Instant> audited_at_;
  std::string last_error_;
  /// The first object of the snapshot that it last pruned up to.
  std::int64_t pruned_before_ = 0;
};

}  // namespace outboxd
