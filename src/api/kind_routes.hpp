#pragma once

#include "http/router.hpp"
#include "model/kind.hpp"
#include "sources/source_kind.hpp"

// The routes that are made from the kinds' declarations. The kinds outlive the router.
namespace outboxd {

void add_kind_routes(Router& router, const Kinds& kinds, const SourceKinds& source_kinds);
/// Serves the description in `openapi/`, which is compiled in, with a schema for each kind, and with the scope and
/// parameters of each route so far. Add it last.
void add_openapi_routes(Router& router, const Kinds& kinds, const SourceKinds& source_kinds);

}  // namespace outboxd
