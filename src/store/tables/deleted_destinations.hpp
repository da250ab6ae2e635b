// What is remembered of the latest deleted destinations, for as long as events of their time are kept.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/filter.hpp"
#include "store/transaction.hpp"

namespace outboxd {

struct DeletedDestination {
  DestinationId id{};
  std::string name;
  WallTime deleted_at;
  /// What it had at the entry that was asked about. Empty if it was made later.
  std::optional<Filter> filter;
};

/// Call it before the destination is deleted.
void remember_as_deleted(Transaction& transaction, DestinationId destination);

/// Those that were deleted after the entry was made, by name.
std::vector<DeletedDestination> deleted_since(Database& database, Seq entry);

}  // namespace outboxd
