#pragma once

#include "http/router.hpp"

namespace outboxd {

/// OpenAPI's `paths`, with only what the routes declare: each operation's `security` and `parameters`.
JsonText describe_paths(const std::vector<Route>& routes);

}  // namespace outboxd
