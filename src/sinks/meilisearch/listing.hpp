#pragma once

#include "sinks/meilisearch/server.hpp"

namespace outboxd::meilisearch {

// Each blocks, and throws a `Problem` when the server can't answer.

/// The collections whose names, after the prefix, have an index with our primary key.
std::vector<std::string> list_collections(const Server& server);

/// Visits our documents in one index, a page at a time, until `visit` returns false. Returns whether it got to the
/// end. A document that stays unchanged meanwhile is visited at least once.
bool list_stamps(const Server& server, const std::string& collection,
                 const std::function<bool(const std::vector<Stamp>&)>& visit);

}  // namespace outboxd::meilisearch
