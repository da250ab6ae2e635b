#include <cctype>

#include "api/kind_routes.hpp"
#include "api/route_descriptions.hpp"
#include "base/embedded.hpp"
#include "model/common_fields.hpp"

namespace outboxd {

EmbeddedFiles openapi_files();

namespace {

/// The JSON types that a field takes. Empty for any.
std::vector<std::string_view> json_types_of(FieldType type) {
  switch (type) {
    case FieldType::string:
    case FieldType::line:
    case FieldType::text:
    case FieldType::duration:
    case FieldType::rate: return {"string"};
    case FieldType::joined: return {"string", "array"};
    case FieldType::list: return {"array"};
    case FieldType::boolean: return {"boolean"};
    case FieldType::integer: return {"integer"};
    case FieldType::pairs:
    case FieldType::object:
    case FieldType::group: return {"object"};
    case FieldType::json: break;
  }
  return {};
}

std::vector<std::string_view> required_of(const FieldList& fields, std::vector<std::string_view> names = {}) {
  for (const Field& field : fields) {
    if (field.required) names.push_back(field.name);
  }
  return names;
}

/// A member for each field, in the object being written.
void write_properties(JsonWriter& out, const FieldList& fields) {
  for (const Field& field : fields) {
    // Not as `default`, which makes some generators require the field and others send it.
    const std::string usual = field.fallback.empty() ? "" : " By default " + std::string(field.fallback) + ".";
    out.key(field.name).begin_object().field("description", std::string(field.help) + usual);
    auto types = json_types_of(field.type);
    const bool may_be_null = !field.required && field.fallback.empty();
    if (!types.empty() && may_be_null) types.emplace_back("null");
    if (types.size() == 1) out.field("type", types.front());
    if (types.size() > 1) out.field("type", types);
    if (!field.choices.empty()) {
      std::vector<std::optional<std::string_view>> choices(field.choices.begin(), field.choices.end());
      if (may_be_null) choices.emplace_back();
      out.field("enum", choices);
    }
    if (field.type == FieldType::joined || field.type == FieldType::list)
      out.field("items", json_object("type", "string"));
    if (field.type == FieldType::pairs || field.type == FieldType::object) out.field("additionalProperties", true);
    if (field.type == FieldType::integer) out.field("minimum", field.least).field("maximum", field.most);
    if (field.type == FieldType::group) {
      write_properties(out.field("required", required_of(field.fields)).key("properties").begin_object(), field.fields);
      out.end_object();
    }
    out.end_object();
  }
}

/// `shared` is the schema of what every destination has.
JsonText schema_of(const KindTraits& kind, JsonView shared) {
  JsonWriter own;
  std::vector<std::string_view> required{"kind"};
  if (kind.needs_events) required.emplace_back("events");
  own.begin_object().field("description", kind.about).field("required", required_of(kind.fields, required));
  own.key("properties").begin_object().field("kind", json_object("const", kind.name));
  own.field(kind.is_mirror ? "events" : "collections", std::nullopt);
  if (kind.is_mirror) own.field("when", std::nullopt).field("delay", std::nullopt).field("include", std::nullopt);
  if (!kind.is_mirror || kind.is_search_index) own.field("at_most", std::nullopt);
  if (kind.needs_events) own.field("events", json_object("description", std::nullopt));
  if (kind.is_pulled) write_properties(own, lease_fields());
  write_properties(own, kind.fields);
  return merge_patch(shared, own.end_object().end_object().take_json().view());
}

/// As in `WebhookSource`.
std::string title_of(const KindTraits& kind, std::string_view noun) {
  std::string title = std::string(kind.name).append(noun);
  title.front() = static_cast<char>(std::toupper(title.front()));
  return title;
}

void write_source_schemas(JsonWriter& schemas, const SourceKinds& kinds, JsonView shared) {
  schemas.field("SharedSource", std::nullopt);
  std::vector<JsonText> references;
  for (const auto& each : kinds) {
    const KindTraits& kind = each->traits();
    schemas.key(title_of(kind, "Source")).begin_object().field("type", "object").field("description", kind.about);
    schemas.field("required", required_of(kind.fields, {"kind"}));
    schemas.key("properties").begin_object().field("kind", json_object("const", kind.name));
    write_properties(schemas.members_of(shared["properties"]), kind.fields);
    schemas.end_object().end_object();
    references.push_back(json_object("$ref", "#/components/schemas/" + title_of(kind, "Source")));
  }
  schemas.field("Source", json_object("oneOf", references));
}

/// The compiled-in document, with a schema for each kind in the place of `SharedDestination`, and with what the routes
/// declare.
JsonText describe(const Kinds& kinds, const SourceKinds& source_kinds, const std::vector<Route>& routes) {
  const JsonView document = JsonView::trusted(openapi_files().front().content);
  const JsonView shared = document["components"]["schemas"]["SharedDestination"];
  JsonWriter schemas;
  schemas.begin_object().field("SharedDestination", std::nullopt);
  std::vector<JsonText> references;
  std::vector<std::string_view> names;
  for (const auto& kind : kinds) {
    names.push_back(kind->traits().name);
    const std::string title = title_of(kind->traits(), "Destination");
    schemas.field(title, schema_of(kind->traits(), shared));
    references.push_back(json_object("$ref", "#/components/schemas/" + title));
  }
  schemas.field("StoredDestination", json_object("oneOf", references));
  schemas.field("Destination", json_object("oneOf", references)).field("KindName", json_object("enum", names));
  write_source_schemas(schemas, source_kinds, document["components"]["schemas"]["SharedSource"]);
  JsonWriter patch;
  patch.begin_object().field("paths", describe_paths(routes));
  patch.field("components", json_object("schemas", schemas.end_object().take_json()));
  return merge_patch(document, patch.end_object().take_json().view());
}

}  // namespace

void add_openapi_routes(Router& router, const Kinds& kinds, const SourceKinds& source_kinds) {
  Route own{"GET", "/openapi.json", Scope::read};
  // A copy, since the router may yet be moved.
  std::vector<Route> routes = router.routes();
  routes.push_back(own);
  own.handle = [&kinds, &source_kinds, routes = std::move(routes)](Call& /*call*/) {
    return Reply::json(describe(kinds, source_kinds, routes));
  };
  router.add_for_narrow_tokens(std::move(own));
}

}  // namespace outboxd
