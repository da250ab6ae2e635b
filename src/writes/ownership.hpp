// Who may change a record. A box that mirrors here is a *peer*, and the id of its copy is its name, `~`, and its own
// id.
#pragma once

#include <optional>
#include <string>

#include "collections/catalog.hpp"
#include "model/copy_id.hpp"

namespace outboxd {

namespace code {
inline constexpr Code read_only{409, "read_only"};
}  // namespace code

/// Throws `read_only` if the collection is followed from another box.
void refuse_if_followed(const CollectionRules& rules);

/// Throws `read_only` if the record is a peer's, or would take an id that is kept for one. A record of the box's own
/// stays its own, whatever its id.
void refuse_if_peer_owns(Database& database, const RecordKey& key, const std::optional<Record>& stored);

/// The erasure with that notice was this box's own decision, so no later copy from a peer may undo it. `stored` is
/// what it took.
void hold_erasure(Database& database, const RecordKey& key, const std::optional<Record>& stored, Seq notice);
bool is_erasure_held(Database& database, std::string_view lineage, const RecordKey& key);

}  // namespace outboxd
