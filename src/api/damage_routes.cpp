#include <fmt/core.h>

#include <limits>

#include "api/routes.hpp"
#include "store/store.hpp"
#include "store/tables/damage.hpp"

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

std::int64_t count_losses(Database& database) {
  std::int64_t losses = 0;
  scan_damage(database, 0, [&](const Damage& damage) {
    if (damage.lost) ++losses;
    return true;
  });
  return losses;
}

Reply clear(Store& store, Call& call) {
  const bool dry_run = call.fields().boolean("dry_run").value_or(false);
  const auto at_most = call.fields().integer("at_most", 0, std::numeric_limits<std::int32_t>::max());
  call.fields().refuse_unknown();
  if (dry_run) return Reply::json(json_object("cleared", count_losses(*store.readers().for_api())));
  std::int64_t cleared = 0;
  store.writer().write([&](Transaction& transaction) {
    if (at_most && count_losses(transaction.database()) > *at_most) {
      throw Problem(code::version_conflict, fmt::format("There are more losses than {} by now", *at_most),
                    "Read the list again before you accept them.");
    }
    cleared = clear_damage(transaction.database());
  });
  return Reply::json(json_object("cleared", cleared));
}

}  // namespace

void add_damage_routes(Router& router, Api& api) {
  router.add({"GET", "/v1/damage", Scope::admin, {param::limit, param::cursor}, [&api](Call& call) {
                return list(api.store, call);
              }});
  router.add({"POST", "/v1/damage/clear", Scope::admin, {}, [&api](Call& call) { return clear(api.store, call); }});
}

}  // namespace outboxd
