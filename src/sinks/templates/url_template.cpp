#include "sinks/templates/url_template.hpp"

#include "sinks/templates/escapes.hpp"

namespace outboxd {
namespace {

constexpr std::size_t part_bytes_max = 64 * kib;

/// Takes what comes before the first of `marks` at or after `from`.
std::string_view take_until(std::string_view& rest, std::string_view marks, std::size_t from = 0) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(marks, from));
  rest.remove_prefix(taken.size());
  return taken;
}

}  // namespace

UrlTemplate::UrlTemplate(std::string_view url)
    : origin_(take_until(url, "/?#", url.find("://") + 3)),
      path_(take_until(url, "?#")),
      query_(take_until(url, "#")),
      fragment_(url) {}

std::string UrlTemplate::render(EventScope event) const {
  return origin_ + path_.render(event, as_path_segment, part_bytes_max) +
         query_.render(event, as_form_value, part_bytes_max) + fragment_;
}

}  // namespace outboxd
