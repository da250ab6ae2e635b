#pragma once

#include "peers/peer.hpp"

namespace outboxd {

/// What a run is to the holder of the token that it uses.
enum class Kinship {
  holder,
  /// The same box in the same place, started again or restored.
  successor,
  /// The same, but moved or restored elsewhere. It passes for a copy while the holder is still heard from.
  heir,
  /// Made from the holder's data, and without some of what the holder has done since.
  copy,
  /// Another box altogether.
  stranger,
};

Kinship kinship_of(const up::Caller& caller, const Peer& peer);

}  // namespace outboxd
