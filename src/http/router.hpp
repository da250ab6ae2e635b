#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "http/call.hpp"

namespace outboxd {

/// What a caller must be allowed. Each includes those before it.
enum class Scope { open, read, write, admin };

struct Route {
  std::string_view method;
  /// Such as `/v1/records/{collection}/{id}`.
  std::string_view pattern;
  Scope scope;
  /// All that its handler reads. Segments come first, in the pattern's order.
  ParameterList parameters;
  std::function<Reply(Call&)> handle;
  /// A write that sees to `If-Match` and `If-None-Match` itself. For any other, they are held against nothing.
  bool is_conditional = false;
};

/// Finds a request's route: the first that was added wins.
class Router {
 public:
  /// Throws a `Problem` unless the request may use a route of that scope. Gives the caller's rights, or null for all.
  using Guard = std::function<std::shared_ptr<const Rights>(const Request&, Scope)>;

  /// Unless its scope is `open`, narrow tokens are kept out.
  void add(Route route);
  /// The route's handler holds to `Call::rights` itself.
  void add_for_narrow_tokens(Route route);
  const std::vector<Route>& routes() const { return routes_; }

  Reply handle(Request& request, const Guard& guard) const;

 private:
  std::vector<Route> routes_;
  std::vector<bool> takes_narrow_tokens_;
};

}  // namespace outboxd
