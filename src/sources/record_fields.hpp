// The fields that say where a source's messages are stored.
#pragma once

#include <optional>
#include <string>

#include "model/field.hpp"
#include "sinks/templates/template.hpp"

namespace outboxd {

Field collection_field();
Field id_field(std::string_view help, std::string_view example);

/// Empty where `settings` has no `id`.
std::optional<Template> id_template_of(JsonView settings);
/// Fills it from the record. Throws a `Problem` if a value is missing, or the result is no id.
std::string render_id(const Template& id, JsonView record);

}  // namespace outboxd
