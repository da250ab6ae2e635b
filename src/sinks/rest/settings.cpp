#include "sinks/rest/settings.hpp"

#include <algorithm>

#include "sinks/rest/requests.hpp"
#include "sinks/webhook/settings.hpp"

namespace outboxd {
namespace {

Field webhook_field(std::string_view name) {
  static const FieldList fields = WebhookSettings::declare();
  return *std::ranges::find(fields, name, &Field::name);
}

Field reworded(std::string_view name, std::string_view help, std::string_view example) {
  Field field = webhook_field(name);
  field.help = help;
  field.example = example;
  return field;
}

Field on_delete_field() {
  Field method = reworded("method", "The HTTP method that removes a record.", "");
  method.fallback = R"("DELETE")";
  Field url = reworded("url", "In place of the other URL.", "https://api.example.com/items/{{record_id}}/archive");
  url.required = false;
  url.role = FieldRole::other;
  return {.name = "on_delete",
          .type = FieldType::group,
          .label = "On delete",
          .help = "The request for a record that is gone or no longer matches. The default is a DELETE of its URL.",
          .fields = {method, url, reworded("body", "There is none by default.", R"({"id": "{{record_id}}"})")}};
}

bool names_data(const std::vector<Template::Node>& nodes) {
  return std::ranges::any_of(nodes, [](const Template::Node& node) {
    return (node.type != Template::Node::Type::text && (node.text == "data" || node.text.starts_with("data."))) ||
           names_data(node.children);
  });
}

bool names_data(JsonView value) {
  if (value.is(JsonType::string)) return names_data(Template(value.string()).nodes());
  return std::ranges::any_of(value.elements(), [](JsonView each) { return names_data(each); }) ||
         std::ranges::any_of(value.members(), [](const JsonMember& each) { return names_data(each.value); });
}

bool tells_apart(const RestRequest& removal, const RecordKey& one, const RecordKey& other) try {
  const auto text_for = [&](const RecordKey& key) {
    HttpRequest request;
    removal.write(request, event_of({.key = key}, "box", {}, 0));
    for (const std::string& line : request.headers) request.body += line;
    return request.link.url + request.body;
  };
  return text_for(one) != text_for(other);
} catch (const RenderError&) {
  return false;
}

bool takes_one_collection(Fields given) {
  const auto patterns = given.strings("collections");
  return patterns && patterns->size() == 1 && patterns->front().find('*') == std::string::npos;
}

RestRequest checked(RestRequest (*make)(JsonView), JsonView settings, const Fields& given, std::string_view body) try {
  return make(settings);
} catch (const std::invalid_argument& fault) {
  throw given.invalid(body, fault.what());
}

}  // namespace

FieldList declare_rest_fields() {
  Field method = reworded("method", "The HTTP method that stores a record.", "");
  method.fallback = R"("PUT")";
  method.choices = {"PUT", "POST", "PATCH"};
  FieldList fields{
      reworded("url", "Where a record is, with {{record_id}} for its id, and {{collection}} if there are several.",
               "https://api.example.com/items/{{record_id}}"),
      method, reworded("body", "What to send in place of the record, which is {{data}}.", R"({"item": "{{data}}"})"),
      on_delete_field()};
  for (const char* name :
       {"headers", "body_format", "success", "oauth2", "ca_file", "client_certificate", "client_key", "proxy"}) {
    fields.push_back(webhook_field(name));
  }
  return fields;
}

void check_rest_fields(JsonView settings, const Fields& given) {
  checked(RestRequest::to_store, settings, given, "body");
  const RestRequest removal = checked(RestRequest::to_remove, settings, given, "on_delete.body");
  const JsonView own = settings["on_delete"];
  const bool has_own_url = own["url"].is(JsonType::string);
  const char* url_field = has_own_url ? "on_delete.url" : "url";
  const JsonView url = has_own_url ? own["url"] : settings["url"];
  constexpr std::string_view no_data = "names data, which a record that is gone no longer has. Use {{record_id}}";
  if (names_data(url)) throw given.invalid(url_field, no_data);
  if (names_data(own["body"])) throw given.invalid("on_delete.body", no_data);
  // Otherwise each removal would go to the same place, which may well be the whole collection.
  if (!tells_apart(removal, {"items", "a"}, {"items", "b"})) {
    throw given.invalid(url_field,
                        "must hold {{record_id}} to say which record is deleted, unless on_delete.body does");
  }
  if (!takes_one_collection(given) && !tells_apart(removal, {"items", "a"}, {"carts", "a"})) {
    throw given.invalid(url_field,
                        "must hold {{collection}}, unless collections names just one. Otherwise records with the same "
                        "id would replace and delete each other");
  }
  WebhookSettings::check_logins(settings, settings["url"].string(), given);
  if (has_own_url) WebhookSettings::check_logins(settings, url.string(), given);
}

}  // namespace outboxd
