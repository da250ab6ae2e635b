#include "http/router.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"
#include "http/preconditions.hpp"

namespace outboxd {
namespace {

/// Gives `take` what stands at each placeholder, for as long as the path fits.
template <typename Take>
bool match(std::string_view pattern, std::string_view path, Take take) {
  for (auto brace = pattern.find('{'); brace != std::string_view::npos; brace = pattern.find('{')) {
    if (!path.starts_with(pattern.substr(0, brace))) return false;
    const auto end = std::min(path.find('/', brace), path.size());
    take(path.substr(brace, end - brace));
    path.remove_prefix(end);
    pattern.remove_prefix(pattern.find('}') + 1);
  }
  return pattern == path;
}

bool fits(const Route& route, std::string_view path) {
  return match(route.pattern, path, [](std::string_view /*segment*/) {});
}

/// `Call` finds a segment by its place in the list.
void check_segments(const Route& route) {
  std::vector<std::string_view> placeholders;
  match(route.pattern, route.pattern, [&](std::string_view placeholder) { placeholders.push_back(placeholder); });
  for (std::size_t index = 0; index < route.parameters.size(); ++index) {
    const Parameter& parameter = route.parameters[index];
    if (parameter.type != ParameterType::segment) continue;
    if (index >= placeholders.size() || placeholders[index] != '{' + parameter.name + '}') {
      throw std::logic_error(fmt::format("{} lists the segment {} out of place", route.pattern, parameter.name));
    }
  }
}

std::string decoded(std::string_view text) {
  auto result = percent_decode(text);
  if (!result) {
    throw Problem(code::bad_request, fmt::format("{} has a % that starts no escape", quote(text)),
                  "Write a percent sign as %25.");
  }
  return std::move(*result);
}

const Parameter& query_parameter(const Route& route, const std::string& name) {
  for (const Parameter& each : route.parameters) {
    if (each.is_in_query() && matches_pattern(each.name, name)) return each;
  }
  std::vector<std::string_view> known;
  for (const Parameter& each : route.parameters) {
    if (each.is_in_query()) known.emplace_back(each.name);
  }
  throw Problem(code::unknown_parameter, fmt::format("{} is not a parameter of this route", quote(name)),
                known.empty() ? "It takes none." : "It takes: " + join(known, ", "));
}

Call::Query read_query(const Request& request, const Route& route) {
  Call::Query query;
  for (const auto& [name, value] : request.query()) {
    const Parameter& parameter = query_parameter(route, name);
    // A route that takes any name reads none.
    if (parameter.name == "*") continue;
    if (!is_utf8(value)) throw invalid_parameter(name, "is not valid UTF-8");
    const bool may_repeat = parameter.type == ParameterType::texts || parameter.type == ParameterType::family;
    if (query.contains(name) && !may_repeat) throw invalid_parameter(name, "is given twice");
    query.emplace(name, value);
  }
  return query;
}

bool needs_admin(const Route& route, const Call::Query& query) {
  return std::ranges::any_of(query, [&](const auto& given) {
    return query_parameter(route, given.first).needs_admin && given.second != "false";
  });
}

Reply run(const Route& route, Call& call) {
  if (route.method == "GET") return apply_preconditions(call.request, route.handle(call));
  if (route.method == "PUT" && call.request.header("Content-Range")) {
    throw Problem(code::bad_request, "A PUT replaces the whole, so it takes no Content-Range", "Use PATCH for a part.");
  }
  if (!route.is_conditional) check_preconditions(call.request, false);
  return route.handle(call);
}

}  // namespace

void Router::add(Route route) {
  check_segments(route);
  takes_narrow_tokens_.push_back(route.scope == Scope::open);
  routes_.push_back(std::move(route));
}

void Router::add_for_narrow_tokens(Route route) {
  add(std::move(route));
  takes_narrow_tokens_.back() = true;
}

Reply Router::handle(Request& request, const Guard& guard) const {
  const std::string_view target = request.target();
  const std::string_view path = target.substr(0, target.find('?'));
  const std::string_view method = request.method() == "HEAD" ? "GET" : request.method();

  for (std::size_t index = 0; index < routes_.size(); ++index) {
    const Route& route = routes_[index];
    if (route.method != method || !fits(route, path)) continue;
    auto rights = guard(request, route.scope);
    if (rights && !takes_narrow_tokens_[index]) rights->demand_all();
    std::vector<std::string> segments;
    match(route.pattern, path, [&](std::string_view segment) { segments.push_back(decoded(segment)); });
    Call::Query query = read_query(request, route);
    if (needs_admin(route, query)) guard(request, Scope::admin);
    Call call(request, route.parameters, std::move(segments), std::move(query), std::move(rights));
    const auto admit_again = [&] { guard(request, route.scope); };
    call.admit_again = std::cref(admit_again);
    return run(route, call);
  }

  guard(request, Scope::read);
  std::vector<std::string_view> other_methods;
  for (const Route& route : routes_) {
    if (fits(route, path) && std::ranges::count(other_methods, route.method) == 0)
      other_methods.push_back(route.method);
  }
  if (other_methods.empty()) {
    throw Problem(code::not_found, "There is no route " + quote(path), "Write a slash in an id as %2F.");
  }
  Reply reply = Reply::of_problem({code::method_not_allowed, "This route takes only " + join(other_methods, ", ")});
  reply.headers.emplace_back("Allow", join(other_methods, ", "));
  return reply;
}

}  // namespace outboxd
