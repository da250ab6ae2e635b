#pragma once

#include "api/router.hpp"

namespace outboxd {

/// Serves the description in `openapi/`, which is compiled in.
void add_openapi_routes(Router& router);

}  // namespace outboxd
