#include "writes/ownership.hpp"

#include <fmt/core.h>

#include "store/tables/erased.hpp"

namespace outboxd {

void refuse_if_followed(const CollectionRules& rules) {
  if (rules.followed_by.empty()) return;
  throw Problem(code::read_only,
                fmt::format("{} is followed from another box, by the source {}", rules.name, rules.followed_by),
                "Write to that box.");
}

void refuse_if_peer_owns(Database& database, const RecordKey& key, const std::optional<Record>& stored) {
  const std::size_t mark = key.id.find(owner_mark);
  if (mark == std::string::npos || (stored && !stored->origin)) return;
  const std::string_view peer = std::string_view(key.id).substr(0, mark);
  if (!database.integer("SELECT 1 FROM peer_collections WHERE collection = ? AND peer = ?", key.collection, peer)) {
    return;
  }
  throw Problem(code::read_only, fmt::format("{} belongs to the peer {}", key.subject(), peer),
                "Write it on that box. Here an admin can only erase it, or forget the peer.");
}

void hold_erasure(Database& database, const RecordKey& key, const std::optional<Record>& stored, Seq notice) {
  const std::size_t mark = key.id.find(owner_mark);
  if (mark == std::string::npos) return;
  const std::string_view peer = std::string_view(key.id).substr(0, mark);
  // Ids of the box's own may hold the mark too. Where nothing is stored, the peer may be yet to come.
  if (stored && !stored->origin && !database.integer("SELECT 1 FROM peers WHERE name = ?", peer)) return;
  if (is_name(peer)) remember_for_good(database, key.subject(), notice);
}

bool is_erasure_held(Database& database, std::string_view lineage, const RecordKey& key) {
  return is_remembered_for_good(database, lineage, key.subject());
}

}  // namespace outboxd
