#include "sinks/templates/json_template.hpp"

#include "sinks/templates/escapes.hpp"
#include "sinks/templates/renderer.hpp"

namespace outboxd {
namespace {

Template compile(const std::string& source) {
  const auto open = source.rfind("{{");
  if (open != std::string::npos && source.find("}}", open) == std::string::npos && !source.starts_with("{{=")) {
    throw std::invalid_argument("has a {{ with no }} after it");
  }
  return Template(source);
}

const std::string* sole_path(const Template& text) {
  using Type = Template::Node::Type;
  const auto& nodes = text.nodes();
  const bool is_one_tag = nodes.size() == 1 && (nodes[0].type == Type::value || nodes[0].type == Type::raw_value);
  return is_one_tag ? &nodes[0].text : nullptr;
}

}  // namespace

JsonTemplate::JsonTemplate(JsonView source) : type_(source.type()) {
  if (type_ == JsonType::object) {
    for (const auto& [key, value] : source.members()) children_.emplace_back(value).key_ = JsonText(key);
  } else if (type_ == JsonType::array) {
    for (const JsonView element : source.elements()) children_.emplace_back(element);
  } else if (type_ == JsonType::string) {
    string_ = compile(source.string());
  } else {
    constant_ = JsonText(source);
  }
}

void JsonTemplate::render(JsonWriter& out, EventScope event) const {
  Renderer renderer(event, limits::webhook_rendered_bytes_max);
  render(out, renderer);
}

void JsonTemplate::render(JsonWriter& out, Renderer& renderer) const {
  if (type_ == JsonType::object) {
    out.begin_object();
    for (const JsonTemplate& member : children_) member.render(out.key(member.key_.view()), renderer);
    out.end_object();
  } else if (type_ == JsonType::array) {
    out.begin_array();
    for (const JsonTemplate& element : children_) element.render(out, renderer);
    out.end_array();
  } else if (!string_) {
    out.value(constant_);
  } else if (const std::string* path = sole_path(*string_)) {
    out.value(renderer.look_up(*path));
  } else {
    out.value(renderer.run(*string_, as_text));
  }
  if (out.size() > limits::webhook_rendered_bytes_max) {
    throw RenderError("The rendered body is over " + format_size(limits::webhook_rendered_bytes_max));
  }
}

}  // namespace outboxd
