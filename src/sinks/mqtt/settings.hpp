#pragma once

#include <string>

#include "model/event.hpp"
#include "sinks/mqtt/login.hpp"
#include "sinks/templates/template.hpp"

namespace outboxd::mqtt {

struct Settings {
  Login login;
  Template topic;
  bool retain = false;

  static FieldList declare();
  /// `settings` has passed the declarations' checks.
  static Settings read(JsonView settings);

  /// Throws `RenderError` if the event can have none.
  std::string topic_of(const Event& event) const;
};

}  // namespace outboxd::mqtt
