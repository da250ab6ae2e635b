#pragma once

#include "model/kind.hpp"

namespace outboxd {

class Network;

/// A Meilisearch server, with one index for each collection.
std::shared_ptr<const Kind> make_meilisearch_kind(Network& network);

}  // namespace outboxd
