#include "http/router.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "http/preconditions.hpp"

namespace outboxd {
namespace {

bool is_placeholder(std::string_view part) { return part.starts_with('{'); }

bool fits(const std::vector<std::string_view>& pattern, const std::vector<std::string_view>& path) {
  return std::ranges::equal(pattern, path,
                            [](auto wanted, auto given) { return is_placeholder(wanted) || wanted == given; });
}

std::string decoded(std::string_view text) {
  auto result = percent_decode(text);
  if (!result) {
    throw Problem(code::bad_request, fmt::format("{} has a % that starts no escape", quote(text)),
                  "Write a percent sign as %25.");
  }
  return std::move(*result);
}

Call::Query read_query(std::string text, const Route& route) {
  Call::Query query;
  if (text.empty()) return query;
  std::ranges::replace(text, '+', ' ');
  for (const std::string_view pair : split(text, '&')) {
    if (pair.empty()) continue;
    const auto equals = std::min(pair.find('='), pair.size());
    const std::string name = decoded(pair.substr(0, equals));
    if (std::ranges::none_of(route.parameters, [&](std::string_view known) { return matches_pattern(known, name); })) {
      throw Problem(code::unknown_parameter, fmt::format("{} is not a parameter of this route", quote(name)),
                    route.parameters.empty() ? "It takes none." : "It takes: " + join(route.parameters, ", "));
    }
    const std::string value = decoded(pair.substr(std::min(equals + 1, pair.size())));
    if (!is_utf8(value)) throw invalid_parameter(name, "is not valid UTF-8");
    if (query.contains(name) && std::ranges::count(route.repeatable, name) == 0) {
      throw invalid_parameter(name, "is given twice");
    }
    query.emplace(name, value);
  }
  return query;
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
  patterns_.push_back(split(route.pattern, '/'));
  takes_narrow_tokens_.push_back(route.scope == Scope::open);
  routes_.push_back(std::move(route));
}

void Router::add_for_narrow_tokens(Route route) {
  add(std::move(route));
  takes_narrow_tokens_.back() = true;
}

Reply Router::handle(Request& request, const Guard& guard) const {
  const std::string_view target = request.target();
  const auto mark = std::min(target.find('?'), target.size());
  const auto path = split(target.substr(0, mark), '/');
  const std::string_view method = request.method() == "HEAD" ? "GET" : request.method();

  std::vector<std::string_view> other_methods;
  for (std::size_t index = 0; index < routes_.size(); ++index) {
    const Route& route = routes_[index];
    if (!fits(patterns_[index], path)) continue;
    if (route.method != method) {
      if (std::ranges::count(other_methods, route.method) == 0) other_methods.push_back(route.method);
      continue;
    }
    auto rights = guard(request, route.scope);
    if (rights && !takes_narrow_tokens_[index]) rights->demand_all();
    std::vector<std::string> segments;
    for (std::size_t part = 0; part < path.size(); ++part) {
      if (is_placeholder(patterns_[index][part])) segments.push_back(decoded(path[part]));
    }
    Call call(request, std::move(segments),
              read_query(std::string(target.substr(std::min(mark + 1, target.size()))), route), std::move(rights));
    if (call.text(route.admin_parameter).value_or("false") != "false") guard(request, Scope::admin);
    return run(route, call);
  }

  guard(request, Scope::read);
  if (other_methods.empty()) {
    throw Problem(code::not_found, "There is no route " + quote(target.substr(0, mark)),
                  "Write a slash in an id as %2F.");
  }
  Reply reply = Reply::of_problem({code::method_not_allowed, "This route takes only " + join(other_methods, ", ")});
  reply.headers.emplace_back("Allow", join(other_methods, ", "));
  return reply;
}

}  // namespace outboxd
