#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sinks/templates/template.hpp"

namespace outboxd {

/// Fills templates from one event, which outlives it. The Mustache library only parses: its renderer needs a copy of
/// the whole event, prints nothing for a boolean, and has no bound on its work.
class Renderer {
 public:
  /// `bytes_max` bounds each result, and the limit on steps all of them together.
  Renderer(EventScope event, std::size_t bytes_max) : bytes_max_(bytes_max), scopes_{event.change, event.event} {}

  /// As `Template::render`.
  std::string run(const Template& text, Escape escape);

  /// Null where the path leads nowhere.
  JsonView look_up(const std::string& path);

 private:
  using Node = Template::Node;

  struct Contents {
    std::vector<JsonView> elements;
    std::unordered_map<std::string, JsonView> members;
  };

  void render(const std::vector<Node>& nodes);
  void render_value(const Node& node);
  void render_section(const Node& node);
  void end_line(std::string_view newline);
  void count_step();
  std::optional<JsonView> child(JsonView parent, std::string_view name);
  const Contents& contents_of(JsonView container);

  std::size_t bytes_max_;
  Escape escape_ = nullptr;
  std::vector<JsonView> scopes_;
  std::unordered_map<const char*, Contents> scanned_;
  std::string out_;
  std::size_t steps_ = 0;
  /// Where the current line starts in `out_`.
  std::size_t line_ = 0;
  bool line_has_block_ = false;
  bool line_has_value_ = false;
};

}  // namespace outboxd
