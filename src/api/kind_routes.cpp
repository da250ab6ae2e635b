#include "api/kind_routes.hpp"

#include "model/common_fields.hpp"

namespace outboxd {
namespace {

std::string_view name_of(FieldType type) {
  switch (type) {
    case FieldType::string:
    case FieldType::line:
    case FieldType::joined: return "string";
    case FieldType::text: return "text";
    case FieldType::list: return "list";
    case FieldType::boolean: return "boolean";
    case FieldType::integer: return "integer";
    case FieldType::duration: return "duration";
    case FieldType::rate: return "rate";
    case FieldType::pairs: return "pairs";
    case FieldType::object: return "object";
    case FieldType::group: return "group";
    case FieldType::json: break;
  }
  return "json";
}

void write_fields(JsonWriter& out, const FieldList& fields) {
  out.begin_array();
  for (const Field& field : fields) {
    out.begin_object().field("name", field.name).field("type", name_of(field.type)).field("required", field.required);
    out.field("default", JsonView::trusted(field.fallback.empty() ? "null" : field.fallback));
    out.field("secret", field.secret == Secret::whole || field.secret == Secret::values);
    out.field("label", field.label).field("help", field.help).field("prominent", field.required || field.prominent);
    if (field.only_when_made) out.field("only_when_made", true);
    if (!field.example.empty()) out.field("example", field.example);
    if (!field.choices.empty()) out.field("choices", field.choices);
    if (field.type == FieldType::integer) out.field("minimum", field.least).field("maximum", field.most);
    if (field.type == FieldType::group) write_fields(out.key("fields"), field.fields);
    out.end_object();
  }
  out.end_array();
}

JsonText describe(const SourceKinds& kinds) {
  JsonWriter out;
  out.begin_array();
  for (const auto& kind : kinds) {
    const KindTraits& traits = kind->traits();
    out.begin_object().field("name", traits.name).field("label", traits.label).field("about", traits.about);
    write_fields(out.key("fields"), traits.fields);
    out.end_object();
  }
  return out.end_array().take_json();
}

Reply list(const Kinds& kinds, const SourceKinds& source_kinds) {
  Page page(kinds.size());
  for (const auto& kind : kinds) {
    const KindTraits& traits = kind->traits();
    JsonWriter& out = *page.add(std::string(traits.name));
    out.begin_object().field("name", traits.name).field("label", traits.label).field("about", traits.about);
    out.field("is_mirror", traits.is_mirror).field("is_index", traits.is_search_index);
    out.field("needs_events", traits.needs_events);
    write_fields(out.key("fields"), traits.fields);
    write_fields(out.key("common_fields"), common_fields(traits));
    out.end_object();
  }
  JsonWriter out;
  out.begin_object().members_of(JsonView::trusted(page.reply().body)).field("sources", describe(source_kinds));
  return {.body = out.end_object().take()};
}

}  // namespace

void add_kind_routes(Router& router, const Kinds& kinds, const SourceKinds& source_kinds) {
  router.add({"GET", "/v1/kinds", Scope::read, {}, [&](Call& /*call*/) { return list(kinds, source_kinds); }});
}

}  // namespace outboxd
