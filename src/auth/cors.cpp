#include "auth/cors.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace outboxd {
namespace {

/// It allows only asking: the request that follows is judged like any other.
Reply preflight() {
  return {.status = 204,
          .headers = {{"Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, PATCH, DELETE"},
                      {"Access-Control-Allow-Headers",
                       "Authorization, Content-Type, Content-Encoding, Cache-Control, Idempotency-Key, If-Match, "
                       "If-None-Match, Last-Event-ID, traceparent, tracestate"},
                      {"Access-Control-Allow-Private-Network", "true"},
                      {"Access-Control-Max-Age", "600"}}};
}

Reply answer(const Handler& handler, Request& request) try { return handler(request); } catch (const Problem& problem) {
  return Reply::of_problem(problem);
}

}  // namespace

std::vector<std::string> Origins::read(Fields& fields) {
  std::vector<std::string> origins;
  for (const std::string& given : fields.strings("origins").value_or(std::vector<std::string>())) {
    std::string origin = to_lower(given);
    if (origin.ends_with('/')) origin.pop_back();
    const auto mark = origin.find("://");
    const std::string host = mark == std::string::npos || mark == 0 ? "" : origin.substr(mark + 3);
    if (host.empty() || host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") != std::string::npos) {
      throw fields.invalid("origins",
                           "holds " + quote(given) + ", which is not one origin such as https://till.example.com:8443");
    }
    if ((origin.starts_with("http:") && host.ends_with(":80")) ||
        (origin.starts_with("https:") && host.ends_with(":443"))) {
      origin.erase(origin.rfind(':'));
    }
    origins.push_back(std::move(origin));
  }
  return origins;
}

void Origins::replace(std::vector<std::string> origins) {
  const Lock lock(mutex_);
  origins_ = std::move(origins);
}

bool Origins::empty() const {
  const Lock lock(mutex_);
  return origins_.empty();
}

bool Origins::allows(const std::string& origin) const {
  const Lock lock(mutex_);
  return std::ranges::count(origins_, origin) > 0;
}

Handler with_cors(Handler handler, const Origins& origins) {
  return [handler = std::move(handler), &origins](Request& request) {
    if (origins.empty()) return handler(request);
    const std::string origin = request.header("Origin").value_or("");
    const bool is_allowed = origins.allows(origin);
    const bool is_preflight =
        is_allowed && request.method() == "OPTIONS" && request.header("Access-Control-Request-Method");
    Reply reply = is_preflight ? preflight() : answer(handler, request);
    reply.headers.emplace_back("Vary", "Origin");
    if (!is_allowed) return reply;
    reply.headers.emplace_back("Access-Control-Allow-Origin", origin);
    reply.headers.emplace_back("Access-Control-Expose-Headers",
                               "ETag, Location, Retry-After, Content-Disposition, Follow-After, Owning-Peer");
    return reply;
  };
}

}  // namespace outboxd
