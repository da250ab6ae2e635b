#pragma once

#include "model/kind.hpp"

namespace outboxd {

class Network;

/// A PostgreSQL database, with one table for each collection, which many boxes may share.
std::shared_ptr<const Kind> make_postgres_kind(Network& network);

}  // namespace outboxd
