#include "api/routes.hpp"
#include "store/damage.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

Reply list(Store& store, const Call& call) {
  Page page(call.limit());
  scan_damage(*store.readers().for_api(), call.numeric_cursor().value_or(0), [&](const Damage& damage) {
    JsonWriter* item = page.add(std::to_string(damage.id));
    if (item == nullptr) return false;
    item->begin_object().field("found_at", damage.found_at).field("detail", damage.detail);
    item->field("lost", damage.lost).field("damaged", damage.damaged).field("record", damage.record);
    item->field("first_seq", damage.events ? std::optional(damage.events->first) : std::nullopt);
    item->field("last_seq", damage.events ? std::optional(damage.events->second) : std::nullopt).end_object();
    return true;
  });
  return page.reply();
}

Reply clear(Store& store, Call& call) {
  call.fields().refuse_unknown();
  std::int64_t cleared = 0;
  store.writer().write([&](Transaction& transaction) { cleared = clear_damage(transaction.database()); });
  return Reply::json(json_object("cleared", cleared));
}

}  // namespace

void add_damage_routes(Router& router, Api& api) {
  router.add(
      {"GET", "/v1/damage", Scope::admin, {"limit", "cursor"}, [&api](Call& call) { return list(api.store, call); }});
  router.add({"POST", "/v1/damage/clear", Scope::admin, {}, [&api](Call& call) { return clear(api.store, call); }});
}

}  // namespace outboxd
