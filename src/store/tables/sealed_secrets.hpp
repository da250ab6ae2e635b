// Destinations' secrets in the database. With a key, all the settings of a destination outside the box are *sealed*:
// encrypted, and bound to its name. All of them, since a URL can be a secret too. So are a source's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/key_ring.hpp"
#include "sqlite/database.hpp"
#include "store/tables/destinations.hpp"
#include "store/tables/sources.hpp"

namespace outboxd {

/// As it is stored. Its `spec` is then `{"kind":…,"sealed":…}`. The empty ring leaves it as it is.
StoredDestination seal_secrets(StoredDestination destination, const KeyRing& keys);
bool is_sealed(const StoredDestination& stored);
/// Throws a `Problem` if the ring lacks its key, or it was altered.
StoredDestination open_secrets(StoredDestination stored, const KeyRing& keys);

StoredSource seal_secrets(StoredSource source, const KeyRing& keys);
StoredSource open_secrets(StoredSource stored, const KeyRing& keys);

/// Throws a `Problem` unless the ring has the key that the data was last put under, if there is one.
void require_key(Database& database, const KeyRing& keys);

enum class KeyChange { none, first, rotation };

/// What `put_under_key` has to do.
KeyChange key_change(Database& database, const KeyRing& keys);
/// Seals every destination and source with the ring's current key. Earlier rows linger in the file's unused bytes.
void put_under_key(Database& database, const KeyRing& keys);

/// Leaves the data needing no key. A destination that the ring cannot open takes the settings of the spare with its
/// name and kind, and otherwise is deleted. Returns the names of those that are deleted. Such a source loses its
/// settings.
std::vector<std::string> take_off_key(Database& database, const KeyRing& keys, const std::vector<Destination>& spares);

/// Deletes the destinations whose sealed settings fail their checksum, which takes no key.
void delete_broken_sealed(Database& database);

}  // namespace outboxd
