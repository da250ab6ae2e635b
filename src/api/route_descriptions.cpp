#include "api/route_descriptions.hpp"

#include <limits>
#include <map>

#include "auth/tokens.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

std::string_view place_of(const Parameter& parameter) {
  if (parameter.is_in_query()) return "query";
  return parameter.type == ParameterType::segment ? "path" : "header";
}

JsonText schema_of(const Parameter& parameter) {
  if (!parameter.schema.empty()) return JsonText::parse(parameter.schema);
  JsonWriter out;
  out.begin_object();
  switch (parameter.type) {
    case ParameterType::segment:
    case ParameterType::header:
    case ParameterType::text: out.field("type", "string"); break;
    case ParameterType::texts:
      out.field("type", std::vector{"string", "array"}).field("items", json_object("type", "string"));
      break;
    case ParameterType::family: out.field("type", "object"); break;
    case ParameterType::choice: out.field("enum", parameter.choices); break;
    case ParameterType::duration: out.field("$ref", "#/components/schemas/Duration"); break;
    case ParameterType::flag:
      return out.field("type", "boolean").field("default", parameter.fallback == "true").end_object().take_json();
    case ParameterType::integer:
      out.field("type", "integer").field("minimum", parameter.least).field("maximum", parameter.most);
      if (parameter.most > std::numeric_limits<std::int32_t>::max()) out.field("format", "int64");
      if (const auto fallback = parse_integer(parameter.fallback)) out.field("default", *fallback);
      return out.end_object().take_json();
  }
  if (!parameter.fallback.empty()) out.field("default", parameter.fallback);
  return out.end_object().take_json();
}

void write_parameter(JsonWriter& out, const Parameter& parameter) {
  std::string name(parameter.name);
  // Client generators would take `where.*` for a second `where`.
  if (parameter.type == ParameterType::family) name.replace(name.size() - 1, 1, "PATH");
  out.begin_object().field("name", name).field("in", place_of(parameter));
  if (parameter.type == ParameterType::segment) out.field("required", true);
  std::string help(parameter.help);
  if (parameter.type == ParameterType::duration) help += ". At most " + format_duration(Duration(parameter.most));
  if (!help.empty()) out.field("description", help);
  if (parameter.type == ParameterType::family) out.field("style", "form").field("explode", true);
  out.field("schema", schema_of(parameter)).end_object();
}

void write_operation(JsonWriter& out, const Route& route) {
  out.key(to_lower(route.method)).begin_object().key("security").begin_array();
  if (route.scope != Scope::open) out.value(json_object("token", std::vector{name_of(route.scope)}));
  out.end_array();
  if (!route.parameters.empty()) {
    out.key("parameters").begin_array();
    for (const Parameter& parameter : route.parameters) write_parameter(out, parameter);
    out.end_array();
  }
  out.end_object();
}

}  // namespace

JsonText describe_paths(const std::vector<Route>& routes) {
  std::map<std::string_view, std::vector<const Route*>> by_pattern;
  for (const Route& route : routes) by_pattern[route.pattern].push_back(&route);
  JsonWriter out;
  out.begin_object();
  for (const auto& [pattern, operations] : by_pattern) {
    out.key(pattern).begin_object();
    for (const Route* route : operations) write_operation(out, *route);
    out.end_object();
  }
  return out.end_object().take_json();
}

}  // namespace outboxd
