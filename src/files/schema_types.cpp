#include "files/schema_types.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace outboxd {
namespace {

/// Bounds the walk, since references may go round in circles.
constexpr std::size_t subschemas_max = 64;

std::optional<JsonView> follow(JsonView root, JsonView reference) {
  const auto pointer = percent_decode(reference.string());
  if (!pointer || !pointer->starts_with('#')) return std::nullopt;
  std::optional<JsonView> place = root;
  const auto steps = split(*pointer, '/');
  for (auto step = steps.begin() + 1; place && step != steps.end(); ++step) {
    std::string name(*step);
    replace_all(name, "~1", "/");
    replace_all(name, "~0", "~");
    place = place->is(JsonType::array) ? place->at_path(name) : place->find(name);
  }
  return place;
}

/// The schema, and those that it refers to or lists under `keywords`.
std::vector<JsonView> parts_of(JsonView root, JsonView schema, std::initializer_list<const char*> keywords) {
  std::vector<JsonView> parts{schema};
  for (std::size_t at = 0; at < parts.size() && parts.size() < subschemas_max; ++at) {
    const JsonView part = parts[at];
    if (const auto target = follow(root, part["$ref"])) parts.push_back(*target);
    for (const char* keyword : keywords) {
      for (const JsonView each : part[keyword].elements()) parts.push_back(each);
    }
  }
  return parts;
}

std::string type_name_of(JsonView value) {
  switch (value.type()) {
    case JsonType::null: return "null";
    case JsonType::boolean: return "boolean";
    case JsonType::number: return "number";
    case JsonType::string: return "string";
    case JsonType::array:
    case JsonType::object: break;
  }
  return "object";
}

ColumnType type_of(JsonView root, JsonView property) {
  std::set<std::string> names;
  bool is_date = false;
  bool judges_text = false;
  for (const JsonView part : parts_of(root, property, {"allOf", "anyOf", "oneOf"})) {
    if (part["type"].is(JsonType::string)) names.insert(part["type"].string());
    for (const JsonView name : part["type"].elements()) names.insert(name.string());
    for (const JsonView value : part["enum"].elements()) names.insert(type_name_of(value));
    if (const auto value = part.find("const")) names.insert(type_name_of(*value));
    is_date = is_date || part["format"].string() == "date";
    for (const char* keyword : {"format", "pattern", "enum", "const", "minLength"}) {
      judges_text = judges_text || part.find(keyword).has_value();
    }
  }
  const bool omits_empty = names.erase("null") == 0;
  if (names.erase("integer") > 0) names.insert("number");
  if (is_date) return {CellType::date, omits_empty};
  if (names.empty() || names.contains("string")) return {CellType::string, judges_text};
  if (names == std::set<std::string>{"number"}) return {CellType::number, omits_empty};
  return {names == std::set<std::string>{"boolean"} ? CellType::boolean : CellType::json, omits_empty};
}

}  // namespace

ColumnTypes types_in_schema(JsonView schema) {
  ColumnTypes types;
  const auto parts = parts_of(schema, schema, {"allOf"});
  for (const JsonView part : parts) {
    for (const auto& [name, property] : part["properties"].members()) {
      ColumnType& type = types[name.string()];
      if (type.type != CellType::string) continue;
      const ColumnType found = type_of(schema, property);
      if (found.type != CellType::string || found.omits_empty) type = found;
    }
  }
  // They give a spelling, if no type. And a blank cell does not meet them.
  for (const JsonView part : parts) {
    for (const JsonView name : part["required"].elements()) {
      if (ColumnType& type = types[name.string()]; type.type == CellType::string) type.omits_empty = true;
    }
  }
  return types;
}

}  // namespace outboxd
