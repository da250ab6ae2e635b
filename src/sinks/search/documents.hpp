#pragma once

#include <vector>

#include "model/sink.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// What can be found: the record's strings and numbers, then its id unless that is one of them.
std::string text_of(std::string_view id, JsonView data);

/// Brings the destination's documents in line with the batch, within the caller's transaction.
void store_documents(Database& database, DestinationId destination, const std::vector<Delivery>& batch);

/// Removes some of the destination's documents, within the caller's transaction. False if there were none.
bool remove_some_documents(Database& database, DestinationId destination);

/// Removes the record's documents from before that seq, whichever destination they belong to.
void remove_versions(Database& database, const RecordKey& key, Seq before);

}  // namespace outboxd
