#pragma once

#include <functional>
#include <memory>

#include "replica/chain.hpp"
#include "replica/shipper.hpp"

namespace outboxd {

/// Looks over the box's branch for missing objects, and removes those that no moment within `keep` needs. It removes
/// nothing that the latest moment needs, nor the last before damage that is still listed, and nothing of a box that has
/// written since this one began.
class Pruner {
 public:
  Pruner(Store& store, const ReplicaSettings& settings, Shipper& shipper, std::unique_ptr<ObjectStore> objects,
         std::function<bool()> is_stopping);

  /// Returns how long until the next call.
  Duration run_once();
  /// Why old objects cannot be removed, if so. It outlives a restart. Callable from any thread.
  std::optional<std::string> trouble() const { return trouble_.get(); }

 private:
  /// The numbers of some objects in a row, both ends included.
  struct Run {
    std::int64_t first = 0;
    std::int64_t last = 0;
  };

  /// False if the latest moment cannot be restored. With `reads`, it verifies the objects too.
  bool audit(const ReplicaState& state, bool reads);
  /// Tells the shipper of the last object that is missing between that number and the latest snapshot.
  void audit_history(const ReplicaState& state, std::int64_t from);
  void prune(const ReplicaState& state, std::int64_t first_needed);
  /// What the last moment of undamaged data needs.
  Run last_undamaged(const Branch& branch);
  /// Surveys the database, of which the snapshot that is about to replace older ones was made.
  bool is_data_sound();
  /// Visits the objects before that number, but for the spared ones, until `visit` returns false.
  void list_before(const Branch& branch, std::int64_t number, Run spared,
                   const std::function<bool(const ObjectName&)>& visit);
  void remove_before(const Branch& branch, std::int64_t number, Run spared);
  void purge(const ReplicaState& state, std::int64_t first_needed);
  /// Passes on what `removal` throws, and makes it the trouble if it is not likely to pass.
  void try_removal(const std::function<void()>& removal);
  void save_trouble();

  Store& store_;
  const ReplicaSettings& settings_;
  Shipper& shipper_;
  std::unique_ptr<ObjectStore> objects_;
  std::function<bool()> is_stopping_;
  std::optional<Instant> audited_at_;
  std::string last_error_;
  /// In a row.
  int failed_removals_ = 0;
  SharedValue<std::optional<std::string>> trouble_;
  /// The database says that there is trouble.
  bool is_trouble_saved_;
  /// The first object of the snapshot that it last pruned up to.
  std::int64_t pruned_before_ = 0;
};

}  // namespace outboxd
