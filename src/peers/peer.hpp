// The rows of the table `peers`.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "sinks/outboxd/wire.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// What commits with a peer's records.
struct Peer {
  /// Without its earlier runs.
  up::Caller holder;
  /// The highest seq that the holder has shown.
  Seq reached{};
  /// The run that was refused last, for being a copy of the holder's box. Empty for none.
  std::string rival;
  /// Drawn again whenever this box turns out to have lost some of the peer's batches.
  std::string salt;
  /// How many were stored. Never zero while this box has any of its records.
  std::int64_t batches = 0;
};

/// What is known of a peer's health. It is saved only now and then.
struct PeerSighting {
  Instant seen;
  std::optional<Instant> reported;
  /// As `checked_report` gave it.
  JsonText report;
};

std::optional<Peer> find_peer(Database& database, const std::string& name);
void save_peer(Database& database, const std::string& name, const Peer& peer);

/// Of every peer. One that has none is taken to have been seen `otherwise`.
std::map<std::string, PeerSighting> load_sightings(Database& database, Instant otherwise);
/// Does nothing unless the peer has been saved.
void save_sighting(Database& database, const std::string& name, const PeerSighting& sighting);

}  // namespace outboxd
