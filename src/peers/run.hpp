#pragma once

#include "sinks/outboxd/wire.hpp"

namespace outboxd {

class Store;

/// Draws this run's mark, and commits it after those of the earlier runs. Throws a `Problem`.
up::Caller begin_run(Store& store);

}  // namespace outboxd
