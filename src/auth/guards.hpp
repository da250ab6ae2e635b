#pragma once

#include "auth/cors.hpp"
#include "auth/tokens.hpp"
#include "http/router.hpp"

namespace outboxd {

/// `auth = "token"`: a route needs a token of its scope, and a streamed reply is cut when that token ends.
/// Host and Origin do not matter here, since a browser never adds a token by itself.
Handler guard_by_token(const Router& router, const Tokens& tokens);

/// `auth = "none"`: any program on this machine may do anything, but no web page that its browser happens to show,
/// unless its origin is named, and nobody whose request a proxy has evidently passed on.
Handler guard_by_origin(const Router& router, const Origins& origins, bool (*is_loopback)(std::string_view host));

/// `auth = "proxy"`: whoever gets through the proxy may do anything, but no page of another origin, unless it is named:
/// a browser adds the proxy's cookie or password by itself.
Handler guard_by_proxy(const Router& router, const Origins& origins);

}  // namespace outboxd
