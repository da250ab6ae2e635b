#pragma once

#include <optional>
#include <string>

#include "base/json_writer.hpp"

namespace outboxd {

/// What is wrong with a `body` template, if anything.
std::optional<std::string> body_template_fault(JsonView body);

/// Writes the template with each `{{path}}` in its strings filled from the event. A string that is exactly one
/// placeholder keeps the value's type; a missing value is null there and empty elsewhere.
/// Throws if the result passes 16 MiB.
void render_body_template(JsonWriter& out, JsonView body, JsonView event);

}  // namespace outboxd
