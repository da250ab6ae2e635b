#include "sinks/templates/template.hpp"

#include <algorithm>
#include <array>
#include <kainjow/mustache.hpp>

#include "base/text.hpp"
#include "sinks/templates/renderer.hpp"

namespace outboxd {
namespace {

namespace mustache = kainjow::mustache;
using Node = Template::Node;
using Type = Node::Type;

bool is_event_path(std::string_view path) {
  constexpr auto roots =
      std::to_array<std::string_view>({"id", "seq", "type", "timestamp", "source", "subject", "collection", "record_id",
                                       "erased", "data", "changed", "previous"});
  return std::ranges::find(roots, path.substr(0, path.find('.'))) != roots.end();
}

void add_text(std::vector<Node>& nodes, std::string_view text) {
  if (text.empty()) return;
  if (nodes.empty() || nodes.back().type != Type::text) nodes.push_back({Type::text});
  nodes.back().text += text;
}

Type type_of(const mustache::component<std::string>& part) {
  switch (part.tag.type) {
    case mustache::tag_type::text: return part.is_newline() ? Type::newline : Type::text;
    case mustache::tag_type::variable: return Type::value;
    case mustache::tag_type::unescaped_variable: return Type::raw_value;
    case mustache::tag_type::section_begin: return Type::section;
    case mustache::tag_type::section_begin_inverted: return Type::inverted_section;
    case mustache::tag_type::partial: throw std::invalid_argument("uses a partial, and there are none to include");
    default: return Type::silent;
  }
}

/// Until a section opens a value, a name can only be one of the event's own.
std::vector<Node> nodes_of(const mustache::component<std::string>& parent, int depth, bool at_event) {
  if (depth > limits::mail_sections_deep_max) {
    throw std::invalid_argument("nests sections more than " + std::to_string(limits::mail_sections_deep_max) + " deep");
  }
  std::vector<Node> nodes;
  for (const auto& part : parent.children) {
    Node node{type_of(part), part.is_text() ? part.text : part.tag.name};
    if (node.type == Type::text) {
      add_text(nodes, node.text);
      continue;
    }
    if (node.type == Type::value && (node.text == "'{{'" || node.text == "'{'")) {
      add_text(nodes, std::string_view(node.text).substr(1, node.text.size() - 2));
      continue;
    }
    if (at_event && !part.is_text() && node.type != Type::silent && node.text != "." && !is_event_path(node.text)) {
      throw std::invalid_argument(
          "names " + quote(node.text) +
          ", which no event has; a record's fields are under data, and {{'{{'}} gives two braces");
    }
    if (part.tag.is_section_begin()) node.children = nodes_of(part, depth + 1, at_event && node.type != Type::section);
    nodes.push_back(std::move(node));
  }
  return nodes;
}

std::string outline_of(const std::vector<Node>& nodes) {
  std::string text;
  for (const Node& node : nodes) {
    if (node.type == Type::text || node.type == Type::newline) text += node.text;
    if (node.type == Type::value || node.type == Type::raw_value) text += 'x';
    text += outline_of(node.children);
  }
  return text;
}

/// Whether some tag opens a section or changes the delimiters.
bool may_have_sections(std::string_view source) {
  for (auto open = source.find("{{"); open != std::string_view::npos; open = source.find("{{", open + 1)) {
    const auto mark = source.find_first_not_of(" \t\n\v\f\r", open + 2);
    if (mark != std::string_view::npos && std::string_view("#^=").find(source[mark]) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

}  // namespace

Template::Template(std::string_view source, Over over) {
  // The library's tree is torn down by recursion. Delimiters can change, so every mark that could open a section
  // counts.
  if (std::ranges::count(source, '#') + std::ranges::count(source, '^') > limits::mail_section_marks_max &&
      may_have_sections(source)) {
    throw std::invalid_argument("has over " + std::to_string(limits::mail_section_marks_max) +
                                " of # and ^, which could nest sections too deep");
  }
  mustache::context<std::string> no_data;
  mustache::context_internal<std::string> state(no_data);
  mustache::component<std::string> root;
  std::string error;
  const mustache::parser<std::string> parser(std::string(source), state, root, error);
  if (!error.empty()) throw std::invalid_argument("is not a valid Mustache template: " + error);
  nodes_ = nodes_of(root, 0, over == Over::event);
}

bool Template::is_fixed() const {
  return std::ranges::all_of(nodes_,
                             [](const Node& node) { return node.type == Type::text || node.type == Type::newline; });
}

std::string Template::outline() const { return outline_of(nodes_); }

std::string Template::render(EventScope event, Escape escape, std::size_t bytes_max) const {
  return Renderer(event, bytes_max).run(*this, escape);
}

}  // namespace outboxd
