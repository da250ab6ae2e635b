#include "api/parameters.hpp"
#include "api/routes.hpp"
#include "delivery/actions/destinations.hpp"
#include "delivery/actions/preview.hpp"
#include "delivery/view.hpp"
#include "model/secrets.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

/// The destination that a PUT of `spec` would store.
Destination draft_of(Api& api, const std::string& name, JsonView spec) {
  const Kinds& kinds = api.destinations.kinds();
  const Kind& kind = kind_of(spec, kinds);
  const auto lane = api.deliveries.find_lane(name);
  const Destination* stored = lane && lane->destination().kind == &kind ? &lane->destination() : nullptr;
  JsonText whole =
      restore_secrets(kind.traits(), spec, stored != nullptr ? stored->fields.view() : JsonView::trusted("{}"));
  if (kind.traits().signs && whole.view()["secret"].is(JsonType::null)) {
    whole = merge_patch(whole.view(), json_object("secret", make_signing_secret(api.random)).view());
  }
  return Destination::read(name, whole.view(), kinds);
}

Reply show_preview(Api& api, Call& call) {
  const std::string& name = call.get(param::name);
  const auto spec = call.fields().object("destination");
  const auto event_id = call.fields().string("event_id");
  call.fields().refuse_unknown();
  const Preview found =
      preview(api.store, spec ? draft_of(api, name, *spec) : api.deliveries.lane(name).destination(), event_id);

  JsonWriter out;
  out.begin_object().field("event", found.event ? found.event->json() : JsonView::trusted("null"));
  out.field("taken", found.is_taken).field("error", found.error).key("parts").begin_array();
  for (const auto& [field, text] : found.parts)
    out.begin_object().field("field", field).field("text", text).end_object();
  return {.body = out.end_array().end_object().take()};
}

}  // namespace

void add_preview_routes(Router& router, Api& api) {
  router.add({"POST", "/v1/destinations/{name}/preview", Scope::admin, {param::name}, [&api](Call& call) {
                return show_preview(api, call);
              }});
}

}  // namespace outboxd
