#include "auth/guards.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace outboxd {
namespace {

/// Throws rather than ending quietly, so that the client cannot take a part of an export for the whole.
class RevocableStream final : public ReplyStream {
 public:
  RevocableStream(ReplyStream& stream, const Tokens& tokens, const Grant& grant)
      : stream_(stream), tokens_(tokens), grant_(grant) {}

  bool write(std::string_view bytes) override { return checked().write(bytes); }
  bool is_wanted() const override { return checked().is_wanted(); }

 private:
  ReplyStream& checked() const {
    if (grant_.revoked) throw Problem(code::invalid_token, "the token " + grant_.token.name + " was revoked");
    if (tokens_.has_expired(grant_))
      throw Problem(code::invalid_token, "the token " + grant_.token.name + " has expired");
    return stream_;
  }

  ReplyStream& stream_;
  const Tokens& tokens_;
  const Grant& grant_;
};

std::optional<std::string_view> bearer_token(std::string_view authorization) {
  constexpr std::string_view scheme = "bearer ";
  if (to_lower(authorization.substr(0, scheme.size())) != scheme) return std::nullopt;
  return trim(authorization.substr(scheme.size()));
}

std::string how_to_get_in(const Tokens& tokens) {
  return fmt::format("{} On the box, make one with: outboxd token create NAME --scope admin --data-dir DIR",
                     tokens.empty() ? "There are no tokens yet." : "Send a token as Authorization: Bearer TOKEN.");
}

std::shared_ptr<const Grant> admit(const Tokens& tokens, const Request& request, Scope scope) {
  const std::string authorization = request.header("Authorization").value_or("");
  const auto token = bearer_token(authorization);
  if (!token) throw Problem(code::missing_token, "This request needs a token", how_to_get_in(tokens));
  auto grant = tokens.find(*token);
  if (!grant) throw Problem(code::invalid_token, "The token is unknown or was revoked", how_to_get_in(tokens));
  if (tokens.has_expired(*grant)) {
    throw Problem(code::invalid_token, "The token expired at " + format_time(grant->token.expires_at.value()),
                  how_to_get_in(tokens));
  }
  if (grant->scope < scope) {
    grant->rights.demand_all();
    throw Problem(code::insufficient_scope,
                  fmt::format("The token {} has the scope {}, and this route needs {}", quote(grant->token.name),
                              name_of(grant->scope), name_of(scope)),
                  fmt::format("Use a token made with --scope {}.", name_of(scope)));
  }
  return grant;
}

struct Authority {
  std::string_view host;
  /// With its colon; empty for the scheme's own.
  std::string_view port;

  static Authority of(std::string_view text) {
    const auto colon = text.rfind(':');
    if (colon == std::string_view::npos || text.ends_with(']')) return {text, {}};
    return {text.substr(0, colon), text.substr(colon)};
  }
};

void refuse_proxied(const Request& request) {
  const auto refusal = [](const std::string& sign) {
    return Problem(code::foreign_host, "No token is asked for here, and the request seems to come by a proxy: " + sign,
                   "Start outboxd with --auth token, or with --auth proxy if the proxy checks who gets in.");
  };
  for (const char* name :
       {"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via"}) {
    if (request.header(name)) throw refusal(fmt::format("it has the header {}", name));
  }
  // A bare proxy_pass adds no header, and gives a loopback Host.
  if (request.is_http_1_0()) throw refusal("it is in HTTP/1.0, as nginx speaks");
}

/// Empty for an origin that is no web site's.
std::string_view authority_in(std::string_view origin) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (origin.starts_with(scheme)) return origin.substr(scheme.size());
  }
  return {};
}

Problem foreign_origin(std::string_view origin) {
  return {code::foreign_origin, "The request comes from a page of another origin, " + quote(origin),
          "Name it in cors.origins, if it may do anything here."};
}

void refuse_other_sites(const Request& request, const Origins& origins) {
  const auto origin = request.header("Origin");
  if (!origin || origins.allows(*origin)) return;
  // The browser's own word holds even where the proxy rewrites Host, but it gives that only to HTTPS sites.
  const auto site = request.header("Sec-Fetch-Site");
  const std::string host = to_lower(request.header("Host").value_or("localhost"));
  const bool is_own = site ? *site == "same-origin" : !host.empty() && authority_in(*origin) == host;
  if (!is_own) throw foreign_origin(*origin);
}

void refuse_foreign(const Request& request, const Origins& origins, bool (*is_loopback)(std::string_view)) {
  constexpr const char* hint = "Without tokens, outboxd answers only its own machine. Start it with --auth token.";
  // A page whose name has been made to resolve to loopback is its own origin, and only Host gives it away.
  const std::string host = request.header("Host").value_or("localhost");
  const Authority ours = Authority::of(host);
  if (!is_loopback(ours.host)) {
    throw Problem(code::foreign_host, "The Host " + quote(host) + " is not localhost or a loopback address", hint);
  }
  // Content-Type is ignored, so any page could post a write here without the browser asking first.
  const auto origin = request.header("Origin");
  if (!origin || origins.allows(*origin)) return;
  const Authority theirs = Authority::of(authority_in(*origin));
  if (!is_loopback(theirs.host) || theirs.port != ours.port) throw foreign_origin(*origin);
}

}  // namespace

Handler guard_by_token(const Router& router, const Tokens& tokens) {
  return [&router, &tokens](Request& request) {
    std::shared_ptr<const Grant> grant;
    try {
      Reply reply = router.handle(request, [&](const Request& asking, Scope scope) {
        if (scope != Scope::open) grant = admit(tokens, asking, scope);
        return grant ? std::shared_ptr<const Rights>(grant, &grant->rights) : nullptr;
      });
      if (grant && request.method() == "GET" && !grant->rights.is_narrow()) {
        reply.headers.emplace_back("Token-Scope", name_of(grant->scope));
      }
      if (reply.stream && grant) {
        reply.stream = [make = std::move(reply.stream), &tokens, grant](ReplyStream& stream) {
          RevocableStream revocable(stream, tokens, *grant);
          make(revocable);
        };
      }
      return reply;
    } catch (const Problem& problem) {
      Reply reply = Reply::of_problem(problem);
      if (reply.status == 401) reply.headers.emplace_back("WWW-Authenticate", "Bearer realm=\"outboxd\"");
      return reply;
    }
  };
}

Handler guard_by_origin(const Router& router, const Origins& origins, bool (*is_loopback)(std::string_view host)) {
  const Router::Guard guard = [&origins, is_loopback](const Request& request, Scope scope) {
    if (scope != Scope::open) refuse_proxied(request);
    refuse_foreign(request, origins, is_loopback);
    return nullptr;
  };
  return [&router, guard](Request& request) { return router.handle(request, guard); };
}

Handler guard_by_proxy(const Router& router, const Origins& origins) {
  const Router::Guard guard = [&origins](const Request& request, Scope /*scope*/) {
    refuse_other_sites(request, origins);
    return nullptr;
  };
  return [&router, guard](Request& request) { return router.handle(request, guard); };
}

}  // namespace outboxd
