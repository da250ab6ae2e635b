#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/destination.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

struct StoredDestination {
  DestinationId id{};
  std::string name;
  /// Secrets included.
  JsonText spec;
  bool from_file = false;
  std::optional<RetiringSecret> retiring;
};

struct DatedFilter {
  Seq from{};
  Filter filter;
};

/// By name.
std::vector<StoredDestination> load_destinations(Database& database);
/// Oldest first.
std::vector<DatedFilter> load_filters(Database& database, DestinationId destination);

/// Makes or replaces the destination of that name. `filter` holds for entries from `from` on.
DestinationId save_destination(Database& database, const StoredDestination& destination, const JsonText& filter,
                               Seq from);
/// With its progress, dead letters and notes.
void delete_destination(Database& database, DestinationId destination);

struct Backfill {
  DestinationId destination{};
  /// The last record passed.
  RecordKey position;
  std::int64_t done = 0;
  std::int64_t total = 0;
  /// A record that was written later is left out.
  Seq through = seq_max;
};

std::vector<Backfill> load_backfills(Database& database);
void save_backfill(Database& database, const Backfill& backfill);
void delete_backfill(Database& database, DestinationId destination);

}  // namespace outboxd
