#pragma once

#include "peers/peers.hpp"

namespace outboxd {

class Eraser;

/// A `Peers::Serve`: stores a batch in one commit, and withdraws its erasures. A record that cannot be stored is named
/// in the answer's `refused`, and holds up no other.
void store_batch(Store& store, Eraser& eraser, Visit& visit, JsonWriter& out);

}  // namespace outboxd
