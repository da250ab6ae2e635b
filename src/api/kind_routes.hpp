#pragma once

#include "http/router.hpp"
#include "model/kind.hpp"

// The routes that are made from the kinds' declarations. `kinds` outlives the router.
namespace outboxd {

void add_kind_routes(Router& router, const Kinds& kinds);
/// Serves the description in `openapi/`, which is compiled in, with a schema for each kind, and with the scope and
/// parameters of each route so far. Add it last.
void add_openapi_routes(Router& router, const Kinds& kinds);

}  // namespace outboxd
