#pragma once

#include <optional>
#include <string>
#include <vector>

#include "json/writer.hpp"
#include "sinks/templates/template.hpp"

namespace outboxd {

class Renderer;

/// JSON whose strings are templates. Keys are not filled in. Callable from any thread.
class JsonTemplate {
 public:
  /// Throws as `Template` does.
  explicit JsonTemplate(JsonView source);

  /// Writes one valid JSON value. A string that is exactly one tag keeps the value's type, and is null if that is
  /// missing. Throws `RenderError` once `out` passes 16 MiB.
  void render(JsonWriter& out, EventScope event) const;

 private:
  void render(JsonWriter& out, Renderer& renderer) const;

  JsonType type_;
  /// Set where this is a member of an object.
  JsonText key_;
  /// For a number, a boolean or null.
  JsonText constant_;
  std::optional<Template> string_;
  std::vector<JsonTemplate> children_;
};

}  // namespace outboxd
