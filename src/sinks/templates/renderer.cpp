#include "sinks/templates/renderer.hpp"

#include <utility>

#include "base/text.hpp"
#include "json/path.hpp"

namespace outboxd {
namespace {

using Type = Template::Node::Type;

bool is_falsy(JsonView value) {
  const std::string_view text = value.text();
  return text == "null" || text == "false" || text == "\"\"" || text == "[]";
}

}  // namespace

std::string Renderer::run(const Template& text, Escape escape) {
  escape_ = escape;
  line_ = 0;
  render(text.nodes());
  end_line("");
  return std::exchange(out_, {});
}

void Renderer::render(const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    switch (node.type) {
      case Type::text: out_ += node.text; break;
      case Type::newline: end_line(node.text); break;
      case Type::silent: line_has_block_ = true; break;
      case Type::value:
      case Type::raw_value: render_value(node); break;
      case Type::section:
      case Type::inverted_section: render_section(node); break;
    }
    count_step();
  }
}

void Renderer::render_value(const Node& node) {
  line_has_value_ = true;
  const JsonView value = look_up(node.text);
  out_ += escape_(value.is(JsonType::null) ? "" : value.string(), {node.text, node.type == Type::raw_value});
}

void Renderer::render_section(const Node& node) {
  const JsonView value = look_up(node.text);
  line_has_block_ = true;
  if (node.type == Type::inverted_section) {
    if (is_falsy(value)) render(node.children);
  } else if (!is_falsy(value)) {
    const std::vector<JsonView> alone{value};
    for (const JsonView item : value.is(JsonType::array) ? contents_of(value).elements : alone) {
      scopes_.push_back(item);
      render(node.children);
      scopes_.pop_back();
      line_has_block_ = true;
      count_step();
    }
  }
  line_has_block_ = true;
}

/// A line that holds only section tags or comments leaves no blank line behind.
void Renderer::end_line(std::string_view newline) {
  const bool standalone = line_has_block_ && !line_has_value_ && trim(std::string_view(out_).substr(line_)).empty();
  if (standalone) {
    out_.resize(line_);
  } else {
    out_ += newline;
  }
  line_ = out_.size();
  line_has_block_ = line_has_value_ = false;
}

void Renderer::count_step() {
  if (out_.size() > bytes_max_) {
    throw RenderError("A template's result is over " + format_size(static_cast<std::int64_t>(bytes_max_)));
  }
  if (++steps_ > limits::mail_template_steps_max) {
    throw RenderError("A template takes over " + std::to_string(limits::mail_template_steps_max) + " steps");
  }
}

/// The innermost scope decides that has a value at the path, or has its first name.
JsonView Renderer::look_up(const std::string& path) {
  if (path == ".") return scopes_.back();
  const auto step = [this](JsonView parent, std::string_view name) { return child(parent, name); };
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto value = follow_path(*scope, path, step)) return *value;
    if (child(*scope, std::string_view(path).substr(0, path.find('.')))) break;
  }
  return JsonView::trusted("null");
}

std::optional<JsonView> Renderer::child(JsonView parent, std::string_view name) {
  if (!parent.is(JsonType::object) && !parent.is(JsonType::array)) return std::nullopt;
  const Contents& contents = contents_of(parent);
  const auto index = parse_integer(name).value_or(-1);
  if (index >= 0 && index < std::ssize(contents.elements)) return contents.elements[static_cast<std::size_t>(index)];
  const auto member = contents.members.find(std::string(name));
  return member == contents.members.end() ? std::nullopt : std::optional(member->second);
}

/// Each container is scanned once, or a loop that names something outside itself would be quadratic.
const Renderer::Contents& Renderer::contents_of(JsonView container) {
  const auto [entry, added] = scanned_.try_emplace(container.text().data());
  if (added) {
    entry->second.elements = container.elements();
    for (const auto& [key, value] : container.members()) entry->second.members.emplace(key.string(), value);
  }
  return entry->second;
}

}  // namespace outboxd
