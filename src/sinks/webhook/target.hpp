#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "net/http.hpp"
#include "sinks/templates/url_template.hpp"

namespace outboxd {

/// A webhook's URL and headers, either of which may be filled in from an event. Callable from any thread.
class WebhookTarget {
 public:
  /// `headers` is an object of strings.
  WebhookTarget(std::string_view url, JsonView headers);

  /// Throws `std::invalid_argument` if its path or query is no template.
  static void check_url(JsonView url);
  /// Throws `std::invalid_argument` or `MemberFault` for headers that can't be sent.
  static void check_headers(JsonView headers);
  /// The value of a header, whatever the case of its name. `name` is in lower case.
  static std::optional<std::string> header_in(JsonView headers, std::string_view name);

  /// Every event gives the same.
  bool is_fixed() const { return url_.is_fixed() && templates_.empty(); }

  /// Sets the request's URL and adds its headers. Throws `RenderError`.
  void aim(HttpRequest& request, EventScope event) const;

 private:
  struct HeaderTemplate {
    std::string name;
    Template value;
  };

  UrlTemplate url_;
  std::vector<std::string> fixed_lines_;
  std::vector<HeaderTemplate> templates_;
};

}  // namespace outboxd
