#include "sources/record_fields.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"

namespace outboxd {
namespace {

std::string as_id_part(std::string_view value, Tag tag) {
  if (value.empty()) throw RenderError(fmt::format("{{{{{}}}}} is missing or empty in this message", tag.name));
  return std::string(value);
}

}  // namespace

Field collection_field() {
  return {.name = "collection",
          .label = "Collection",
          .help = "Where its messages are stored as records.",
          .example = "payments",
          .required = true,
          .check = [](JsonView value) {
            try {
              check_collection(value.string());
            } catch (const Problem& problem) {
              throw std::invalid_argument(fmt::format("is no collection's name: {}", problem.what()));
            }
          }};
}

Field id_field(std::string_view help, std::string_view example) {
  return {.name = "id",
          .type = FieldType::line,
          .label = "Record id",
          .help = help,
          .example = example,
          .check = [](JsonView value) {
            if (value.string().empty()) throw std::invalid_argument("must not be empty");
            const Template parsed(value.string(), Template::Over::any_object);
          }};
}

std::optional<Template> id_template_of(JsonView settings) {
  if (!settings["id"].is(JsonType::string)) return std::nullopt;
  return Template(settings["id"].string(), Template::Over::any_object);
}

std::string render_id(const Template& id, JsonView record) try {
  std::string text = id.render(record, as_id_part, limits::record_bytes_max);
  check_record_id(text);
  return text;
} catch (const RenderError& error) {
  throw Problem(code::invalid_id, fmt::format("The id cannot be filled in: {}", error.what()));
}

}  // namespace outboxd
