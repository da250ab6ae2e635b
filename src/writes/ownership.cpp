#include "writes/ownership.hpp"

#include <fmt/core.h>

#include "store/tables/erased.hpp"

namespace outboxd {
namespace {

/// Remembered beside the erasure itself, and so carried over a restore with it. No subject holds a line break.
std::string subject_of_hold(const RecordKey& key) { return key.subject() + "\nheld"; }

}  // namespace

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

void hold_erasure(Database& database, const RecordKey& key, Seq notice) {
  if (key.id.find(owner_mark) != std::string::npos) remember_erasure(database, subject_of_hold(key), notice);
}

bool is_erasure_held(Database& database, std::string_view lineage, const RecordKey& key) {
  return find_erasure(database, lineage, subject_of_hold(key)).has_value();
}

}  // namespace outboxd
