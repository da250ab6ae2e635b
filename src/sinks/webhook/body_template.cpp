#include "sinks/webhook/body_template.hpp"

#include <stdexcept>

#include "base/text.hpp"
#include "base/units.hpp"
#include "domain/limits.hpp"
#include "sinks/event_path.hpp"

namespace outboxd {
namespace {

struct Placeholder {
  std::string_view before;
  std::string_view path;
};

/// Takes the text up to the end of the next placeholder. Empty if there is no whole one.
std::optional<Placeholder> take_placeholder(std::string_view& rest) {
  const auto open = rest.find("{{");
  const auto close = rest.find("}}", open);
  if (close == std::string_view::npos) return std::nullopt;
  const Placeholder found{rest.substr(0, open), trim(rest.substr(open + 2, close - open - 2))};
  rest.remove_prefix(close + 2);
  return found;
}

std::optional<std::string> string_fault(const std::string& text) {
  std::string_view rest = text;
  while (const auto placeholder = take_placeholder(rest)) {
    if (auto fault = event_path_fault(placeholder->path)) return fault;
  }
  if (rest.find("{{") != std::string_view::npos) return "has a {{ with no }} after it";
  return std::nullopt;
}

void check_size(std::size_t bytes) {
  if (bytes > limits::webhook_rendered_bytes_max) {
    throw std::length_error("The rendered body is over " + format_size(limits::webhook_rendered_bytes_max));
  }
}

void render_string(JsonWriter& out, const std::string& text, JsonView event) {
  std::string rendered;
  std::string_view rest = text;
  for (bool first = true; const auto placeholder = take_placeholder(rest); first = false) {
    const auto value = event.at_path(placeholder->path);
    if (first && placeholder->before.empty() && rest.empty()) {
      out.value(value);
      return;
    }
    rendered += placeholder->before;
    if (value && !value->is(JsonType::null)) rendered += value->string();
    check_size(rendered.size());
  }
  out.value(rendered.append(rest));
}

}  // namespace

std::optional<std::string> body_template_fault(JsonView body) {
  if (body.is(JsonType::string)) return string_fault(body.string());
  auto children = body.elements();
  for (const auto& member : body.members()) children.push_back(member.value);
  for (const JsonView child : children) {
    if (auto fault = body_template_fault(child)) return fault;
  }
  return std::nullopt;
}

void render_body_template(JsonWriter& out, JsonView body, JsonView event) {
  if (body.is(JsonType::object)) {
    out.begin_object();
    for (const auto& [key, value] : body.members()) render_body_template(out.key(key), value, event);
    out.end_object();
  } else if (body.is(JsonType::array)) {
    out.begin_array();
    for (const JsonView element : body.elements()) render_body_template(out, element, event);
    out.end_array();
  } else if (body.is(JsonType::string)) {
    render_string(out, body.string(), event);
  } else {
    out.value(body);
  }
  check_size(out.size());
}

}  // namespace outboxd
