#pragma once

#include <optional>

#include "replica/objects/location.hpp"

namespace outboxd {

struct ReplicaSettings {
  ObjectLocation location;
  /// A change is uploaded within this. Shorter costs more requests; longer loses more with the box.
  Duration every = 10s;
  /// How far back a restore can go.
  Duration keep = 7 * 24h;
  bool allows_unencrypted = false;
  /// Empty for drills on demand alone. Each downloads a snapshot and the changes since.
  std::optional<Duration> drill_every = 7 * 24h;
  /// Empty for the data folder.
  std::string drill_folder;

  /// Reads the table `[replica]`. Empty if it is.
  static std::optional<ReplicaSettings> read(Fields& table);
  /// Throws a `Problem` if records would leave the premises in clear without the settings saying so.
  void require_key(const KeyRing& keys) const;
};

}  // namespace outboxd
