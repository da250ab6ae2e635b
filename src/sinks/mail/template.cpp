#include "sinks/mail/template.hpp"

#include <algorithm>
#include <kainjow/mustache.hpp>
#include <stdexcept>
#include <unordered_map>

#include "base/text.hpp"
#include "domain/limits.hpp"
#include "sinks/event_path.hpp"

namespace outboxd {
namespace {

namespace mustache = kainjow::mustache;
using Node = MailTemplate::Node;
using Type = Node::Type;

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
    if (at_event && !part.is_text() && node.type != Type::silent && node.text != ".") {
      if (const auto fault = event_path_fault(node.text)) throw std::invalid_argument(*fault);
    }
    if (part.tag.is_section_begin()) node.children = nodes_of(part, depth + 1, at_event && node.type != Type::section);
    nodes.push_back(std::move(node));
  }
  return nodes;
}

bool is_falsy(JsonView value) {
  const std::string_view text = value.text();
  return text == "null" || text == "false" || text == "\"\"" || text == "[]";
}

/// The library only parses. Its renderer needs a copy of the whole event, prints nothing for a boolean, and has no
/// bound on its work.
class Renderer {
 public:
  Renderer(JsonView event, MailTemplate::Escape escape) : escape_(escape), scopes_{event} {}

  std::string run(const std::vector<Node>& nodes) {
    render(nodes);
    end_line("");
    return std::move(out_);
  }

 private:
  void render(const std::vector<Node>& nodes) {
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

  void render_value(const Node& node) {
    line_has_value_ = true;
    const JsonView value = look_up(node.text);
    if (!value.is(JsonType::null)) out_ += escape_(value.string(), node.type == Type::raw_value);
  }

  void render_section(const Node& node) {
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
  void end_line(std::string_view newline) {
    const bool standalone = line_has_block_ && !line_has_value_ && trim(std::string_view(out_).substr(line_)).empty();
    if (standalone) {
      out_.resize(line_);
    } else {
      out_ += newline;
    }
    line_ = out_.size();
    line_has_block_ = line_has_value_ = false;
  }

  void count_step() {
    if (out_.size() > limits::mail_part_bytes_max) {
      throw std::length_error("A template's result is over " + format_size(limits::mail_part_bytes_max));
    }
    if (++steps_ > limits::mail_template_steps_max) {
      throw std::length_error("A template takes over " + std::to_string(limits::mail_template_steps_max) + " steps");
    }
  }

  /// The innermost scope that has the path's first name decides.
  JsonView look_up(const std::string& path) {
    if (path == ".") return scopes_.back();
    const auto names = split(path, '.');
    std::optional<JsonView> value;
    for (auto scope = scopes_.rbegin(); !value && scope != scopes_.rend(); ++scope) value = child(*scope, names[0]);
    for (std::size_t at = 1; value && at < names.size(); ++at) value = child(*value, names[at]);
    return value.value_or(JsonView::trusted("null"));
  }

  std::optional<JsonView> child(JsonView parent, std::string_view name) {
    if (!parent.is(JsonType::object) && !parent.is(JsonType::array)) return std::nullopt;
    const Contents& contents = contents_of(parent);
    const auto index = parse_integer(name).value_or(-1);
    if (index >= 0 && index < std::ssize(contents.elements)) return contents.elements[static_cast<std::size_t>(index)];
    const auto member = contents.members.find(std::string(name));
    return member == contents.members.end() ? std::nullopt : std::optional(member->second);
  }

  struct Contents {
    std::vector<JsonView> elements;
    std::unordered_map<std::string, JsonView> members;
  };

  /// Each container is scanned once, or a loop that names something outside itself would be quadratic.
  const Contents& contents_of(JsonView container) {
    const auto [entry, added] = scanned_.try_emplace(container.text().data());
    if (added) {
      entry->second.elements = container.elements();
      for (const auto& [key, value] : container.members()) entry->second.members.emplace(key.string(), value);
    }
    return entry->second;
  }

  MailTemplate::Escape escape_;
  std::vector<JsonView> scopes_;
  std::unordered_map<const char*, Contents> scanned_;
  std::string out_;
  std::size_t steps_ = 0;
  /// Where the current line starts in `out_`.
  std::size_t line_ = 0;
  bool line_has_block_ = false;
  bool line_has_value_ = false;
};

}  // namespace

MailTemplate::MailTemplate(std::string source) : source_(std::move(source)) {
  if (source_.size() > limits::mail_template_bytes_max) {
    throw std::invalid_argument("must be at most " + format_size(limits::mail_template_bytes_max));
  }
  // The library's tree is torn down by recursion. Delimiters can change, so every mark that could open a section
  // counts.
  if (std::ranges::count(source_, '#') + std::ranges::count(source_, '^') > limits::mail_section_marks_max) {
    throw std::invalid_argument("has over " + std::to_string(limits::mail_section_marks_max) +
                                " of # and ^, which could nest sections too deep");
  }
  mustache::context<std::string> no_data;
  mustache::context_internal<std::string> state(no_data);
  mustache::component<std::string> root;
  std::string error;
  const mustache::parser<std::string> parser(source_, state, root, error);
  if (!error.empty()) throw std::invalid_argument("is not a valid Mustache template: " + error);
  nodes_ = nodes_of(root, 0, true);
}

std::string MailTemplate::render(JsonView event, Escape escape) const { return Renderer(event, escape).run(nodes_); }

std::string as_plain_text(std::string value, bool /*raw*/) { return value; }

std::string as_html(std::string value, bool raw) {
  if (raw) return value;
  std::string escaped = mustache::html_escape(value);
  // Not every mail program knows &apos;, which HTML 4 lacks.
  replace_all(escaped, "&apos;", "&#39;");
  return escaped;
}

}  // namespace outboxd
