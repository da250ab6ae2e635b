#include "sinks/webhook/target.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>

#include "base/text.hpp"
#include "model/field.hpp"
#include "sinks/templates/escapes.hpp"

namespace outboxd {
namespace {

/// Where most servers draw the line.
constexpr std::size_t header_bytes_max = 8 * kib;

bool is_header_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(byte) != std::string_view::npos;
  });
}

/// To libcurl, "Name:" removes a header and "Name;" sends an empty one.
std::string line_of(const std::string& name, const std::string& value) {
  return trim(value).empty() ? name + ';' : (name + ": ").append(value);
}

}  // namespace

WebhookTarget::WebhookTarget(std::string_view url, JsonView headers) : url_(url) {
  for (const auto& [name, value] : headers.members()) {
    Template text(value.string());
    if (text.is_fixed()) {
      fixed_lines_.push_back(line_of(name.string(), text.outline()));
    } else {
      templates_.push_back({name.string(), std::move(text)});
    }
  }
}

void WebhookTarget::check_url(JsonView url) { const UrlTemplate compiled(url.string()); }

void WebhookTarget::check_headers(JsonView headers) {
  constexpr std::array<std::string_view, 7> ours{"webhook-id",     "webhook-timestamp", "webhook-signature",
                                                 "content-length", "transfer-encoding", "connection",
                                                 "expect"};
  for (const auto& [key, value] : headers.members()) {
    const std::string name = key.string();
    if (!is_header_name(name)) throw std::invalid_argument("has a name with characters that HTTP does not allow");
    if (std::ranges::find(ours, to_lower(name)) != ours.end()) throw MemberFault(name, "is set by outboxd itself");
    if (!value.is(JsonType::string)) throw MemberFault(name, "must be a string");
    // libcurl would send a line break as it is, and so start a new header.
    if (has_control_character(value.string())) {
      throw MemberFault(name, "must not hold line breaks or control characters");
    }
    try {
      const Template compiled(value.string());
    } catch (const std::invalid_argument&) {
      // The template's own complaint would quote the value, which is a secret.
      throw MemberFault(name,
                        "has a tag that is ill-written or names nothing that an event has; a record's fields are under "
                        "data, and {{'{{'}} gives two braces");
    }
  }
}

std::optional<std::string> WebhookTarget::header_in(JsonView headers, std::string_view name) {
  for (const auto& [key, value] : headers.members()) {
    if (to_lower(key.string()) == name) return value.string();
  }
  return std::nullopt;
}

void WebhookTarget::aim(HttpRequest& request, EventScope event) const {
  request.link.url = url_.render(event);
  request.headers.insert(request.headers.end(), fixed_lines_.begin(), fixed_lines_.end());
  for (const auto& [name, value] : templates_) {
    try {
      request.headers.push_back(line_of(name, value.render(event, as_header_value, header_bytes_max)));
    } catch (const RenderError& fault) {
      throw RenderError("headers." + name + ": " + fault.what());
    }
  }
}

}  // namespace outboxd
