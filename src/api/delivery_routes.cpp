#include <fmt/core.h>

#include <algorithm>

#include "api/bound.hpp"
#include "api/destination_tag.hpp"
#include "api/parameters.hpp"
#include "api/routes.hpp"
#include "api/views.hpp"
#include "base/text.hpp"
#include "delivery/actions/controls.hpp"
#include "delivery/view.hpp"
#include "http/preconditions.hpp"
#include "model/limits.hpp"
#include "store/store.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd {
namespace param {

const ChoiceParameter state({.name = "state",
                             .help = "Only deliveries in this state",
                             .choices = {"pending", "in_flight", "delayed"}});

}  // namespace param

namespace {

Reply list(Api& api, const Call& call) {
  OwedQuery query{.destination = call.get(param::destination), .limit = call.limit() + 1};
  if (const auto state = call.get(param::state)) {
    query.state = state == "pending" ? DeliveryState::pending : DeliveryState::in_flight;
    if (state == "delayed") query.state = DeliveryState::delayed;
  }
  if (const auto cursor = call.cursor()) {
    const auto parts = split(*cursor, '/');
    const auto seq = parse_integer(parts.back()).value_or(-1);
    if (parts.size() != 2 || seq < 0 || seq > number(seq_max)) {
      throw invalid_parameter(param::cursor, "is not one that this list gave");
    }
    query.after = {std::string(parts.front()), Seq{seq}};
  }
  const bool explains = call.get(param::explain);
  const auto owed = api.deliveries.list_owed(query);

  Page page(call);
  const auto database = api.store.readers().for_api();
  for (const auto& [seq, trace] : owed) {
    JsonWriter* item = page.add(fmt::format("{}/{}", trace.destination, number(seq)));
    const auto entry = find_entry(*database, seq);
    if (item == nullptr || !entry) continue;
    const Event& event = entry->event;
    item->begin_object().field("destination", trace.destination).field("event_id", event.id()).field("seq", event.seq);
    item->field("type", event.type).field("subject", event.subject).field("state", name_of(trace.state));
    item->field("attempt_count", trace.attempt_count).field("next_attempt_at", trace.next_attempt_at);
    if (explains) write_wait(*item, *database, trace);
    item->end_object();
  }
  return page.reply();
}

/// A seq or a time.
Seq read_before(Store& store, Fields& fields) {
  const auto given = fields.any("before");
  if (!given) return seq_max;
  if (given->is(JsonType::number)) return Seq{fields.integer("before", 0, number(seq_max)).value()};
  const Seq end = next(store.writer().last_seq());
  return first_seq_since(*store.readers().for_api(), fields.time("before").value()).value_or(end);
}

Reply discard(Api& api, Call& call) {
  Fields& fields = call.fields();
  const Bound bound(fields, [&] { return number(api.store.writer().last_seq()); });
  const DiscardRequest request{fields.required_string("destination"), read_ids(fields, "event_ids"),
                               std::min(read_before(api.store, fields), Seq{bound.last() + 1}),
                               fields.boolean("dry_run").value_or(false)};
  fields.refuse_unknown();
  check_destination_conditions(api, call, request.destination);
  return bound.reply("discarded", api.controls.discard(request));
}

}  // namespace

void add_delivery_routes(Router& router, Api& api) {
  router.add({"GET",
              "/v1/deliveries",
              Scope::read,
              {param::limit, param::cursor, param::destination, param::state, param::explain},
              [&api](Call& call) { return list(api, call); }});
  router.add({"POST",
              "/v1/deliveries/discard",
              Scope::admin,
              {param::if_match},
              [&api](Call& call) { return discard(api, call); },
              true});
}

}  // namespace outboxd
