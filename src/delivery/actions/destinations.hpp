#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/mutex.hpp"
#include "delivery/steering.hpp"
#include "delivery/view.hpp"
#include "model/destination.hpp"

namespace outboxd {

class Dispatcher;
class ProgressSaver;
class Store;
struct LaneState;

struct PutResult {
  bool created = false;
  /// A signing secret that was made just now. It is never shown again.
  std::optional<std::string> new_secret;
};

/// Makes, replaces and deletes destinations, while the lanes go on. Each change is on disk when its call returns, and
/// each refusal is a `Problem`. Callable from any thread.
class Destinations {
 public:
  Destinations(Store& store, Random& random, const Kinds& kinds, Dispatcher& dispatcher, ProgressSaver& saver)
      : store_(store), random_(random), kinds_(kinds), dispatcher_(dispatcher), saver_(saver) {}

  /// Refuses if it would delete more records from a mirror than `at_most`, or than the `at_most` in `spec`.
  PutResult put(const std::string& name, JsonView spec, std::optional<std::int64_t> at_most = {}) EXCLUDES(mutex_);
  /// Refuses if its pending deliveries and dead letters together are more than `at_most`.
  void remove(const std::string& name, std::optional<std::int64_t> at_most = {}) EXCLUDES(mutex_);
  /// Throws what `apply_file` would refuse, and changes nothing.
  void check_file(const std::vector<Destination>& wanted) const;
  /// Makes the configuration file's destinations so, and pauses those that have left it.
  void apply_file(const std::vector<Destination>& wanted) EXCLUDES(mutex_);
  /// Gives each destination outside the box a new sink, after the egress policy has changed.
  void reconnect_all() EXCLUDES(mutex_);
  /// Signs with `secret`, or with a new one, and for `overlap` with the old one too. Returns the secret now in force.
  std::string rotate_secret(const std::string& name, std::optional<std::string> secret, Duration overlap)
      EXCLUDES(mutex_);

  const Kinds& kinds() const { return kinds_; }

 private:
  void apply_from_file(Destination destination) REQUIRES(mutex_);
  void free_from_file(const LaneState& lane) REQUIRES(mutex_);
  /// `lane` is null for a new destination.
  void store_and_apply(const LaneState* lane, Destination destination) REQUIRES(mutex_);
  /// The lane with all that it is owed by now. Nothing more reaches it until the fence is lifted.
  LaneState fence_and_catch_up(const std::string& name) REQUIRES(mutex_);

  Store& store_;
  Random& random_;
  const Kinds& kinds_;
  Dispatcher& dispatcher_;
  DeliveryView view_{dispatcher_};
  LaneSteering steering_{dispatcher_};
  ProgressSaver& saver_;
  /// One change at a time.
  Mutex mutex_;
};

}  // namespace outboxd
