// What this box holds of a peer's records, for that peer to compare and to adopt.
#pragma once

#include <string>
#include <vector>

#include "peers/peers.hpp"

namespace outboxd {

/// The id under which a peer's record is stored.
std::string id_of_copy(const std::string& peer, std::string_view id);

/// Those with a copy of the peer's, by name.
std::vector<std::string> collections_held_for(Database& database, const std::string& peer);

/// Each is a `Peers::Serve`. The first gives a page of a collection's versions, or without one the collections. With
/// `removed_after` it gives a page of the peer's records that are gone, while events past that seq hold their values.
void list_versions(Store& store, const Visit& visit, JsonWriter& out);
void fetch_copies(Store& store, const Visit& visit, JsonWriter& out);

}  // namespace outboxd
