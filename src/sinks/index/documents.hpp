#pragma once

#include <vector>

#include "base/sqlite.hpp"
#include "domain/sink.hpp"

namespace outboxd {

/// Stands between two values in a document's text.
inline constexpr char value_separator = '\n';

/// Brings the destination's documents in line with the batch, within the caller's transaction.
void store_documents(Database& database, DestinationId destination, const std::vector<Delivery>& batch);

/// Removes some of the destination's documents, within the caller's transaction. False if there were none.
bool remove_some_documents(Database& database, DestinationId destination);

}  // namespace outboxd
