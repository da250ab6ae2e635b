#include <algorithm>

#include "api/bound.hpp"
#include "api/destination_tag.hpp"
#include "api/long_jobs.hpp"
#include "api/parameters.hpp"
#include "api/routes.hpp"
#include "api/views.hpp"
#include "base/text.hpp"
#include "delivery/actions/controls.hpp"
#include "delivery/actions/destinations.hpp"
#include "delivery/actions/resend.hpp"
#include "delivery/backfill.hpp"
#include "delivery/view.hpp"
#include "http/preconditions.hpp"
#include "mirrors/reconciler.hpp"
#include "model/mirror.hpp"
#include "monitoring/status.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace param {

const IntegerParameter at_most(
    {.name = "at_most",
     .help = "The answer is 409 if it has more deliveries owed and dead letters than this, taken together",
     .most = number(seq_max)});
const IntegerParameter deleted_at_most(
    {.name = "at_most",
     .help =
         "The answer is 409 if the change would delete more records than this from a mirror. Without it none may go, "
         "but from a search index any number",
     .most = number(seq_max)});

}  // namespace param

namespace {

void check_conditions(Api& api, const Call& call) { check_destination_conditions(api, call, call.get(param::name)); }

Bound read_seq_bound(Api& api, Fields& fields) {
  return {fields, [&] { return number(api.store.writer().last_seq()); }};
}

void write_destination(JsonWriter& out, const LaneStatus& lane, const std::optional<std::string>& new_secret = {}) {
  const Destination& destination = lane.target->destination;
  JsonText spec = destination.masked_spec();
  if (new_secret) spec = merge_patch(spec.view(), json_object("secret", *new_secret).view());
  out.begin_object().field("name", destination.name).members_of(spec.view());
  write_lane_status(out.field("managed_by", destination.from_file ? "file" : "api").key("status"), lane);
  out.end_object();
}

Reply show(Api& api, const std::string& name, const PutResult& put = {}) {
  const Status status = read_status(api.store, api.deliveries);
  const auto lane = std::ranges::find(status.lanes, name, &LaneStatus::name);
  if (lane == status.lanes.end()) throw no_such_destination(name);
  JsonWriter out;
  write_destination(out, *lane, put.new_secret);
  // The tag leaves out the status, so no cache may answer by it.
  return {.status = put.created ? 201 : 200,
          .body = out.take(),
          .headers = {{"ETag", '"' + tag_of(lane->target->destination) + '"'}, {"Cache-Control", "no-store"}}};
}

Reply list(Api& api, Call& call) {
  const std::string after = call.cursor().value_or("");
  Page page(call);
  for (const LaneStatus& lane : read_status(api.store, api.deliveries).lanes) {
    if (JsonWriter* item = lane.name() > after ? page.add(lane.name()) : nullptr) write_destination(*item, lane);
  }
  return page.reply();
}

Reply get(Api& api, Call& call) { return show(api, call.get(param::name)); }

Reply put(Api& api, Call& call) try {
  const JsonView spec = call.body();
  const Lock lock(api.changing_destination);
  check_conditions(api, call);
  const PutResult result = api.destinations.put(call.get(param::name), spec, call.get(param::deleted_at_most));
  api.wake_backfills();
  return show(api, call.get(param::name), result);
} catch (const TooManyRecords& problem) {
  return refusal_for(problem);
}

Reply remove(Api& api, Call& call) {
  const Lock lock(api.changing_destination);
  if (api.deliveries.find_lane(call.get(param::name))) check_conditions(api, call);
  api.destinations.remove(call.get(param::name), call.get(param::at_most));
  return {
      .body =
          JsonWriter().begin_object().field("name", call.get(param::name)).field("deleted", true).end_object().take()};
}

template <void (Controls::*Act)(const std::string&)>
Reply act_and_show(Api& api, Call& call) {
  call.fields().refuse_unknown();
  (api.controls.*Act)(call.get(param::name));
  return show(api, call.get(param::name));
}

Reply retry(Api& api, Call& call) {
  call.fields().refuse_unknown();
  const bool owed = api.deliveries.lane(call.get(param::name)).tally.pending > 0;
  api.controls.retry(call.get(param::name));
  Reply reply = show(api, call.get(param::name));
  if (owed) return reply;
  JsonWriter out;
  out.begin_object().members_of(JsonView::trusted(reply.body)).field("note", "There was nothing to send");
  return {.body = out.end_object().take()};
}

Reply test(Api& api, Call& call) {
  call.fields().refuse_unknown();
  const auto [outcome, duration] = api.controls.test(call.get(param::name));
  JsonWriter out;
  out.begin_object().field("ok", outcome.verdict == Verdict::delivered);
  write_answer(out, {{}, duration, outcome.verdict, false, outcome.status, outcome.error, outcome.excerpt});
  return {.body = out.end_object().take()};
}

Reply replay_events(Api& api, Call& call) {
  Fields& fields = call.fields();
  const Bound bound = read_seq_bound(api, fields);
  const ReplayRequest request{Seq{fields.integer("after", 0, number(seq_max)).value_or(0)}, fields.time("since"),
                              fields.boolean("dry_run").value_or(false), Seq{bound.last()}, fields.time("until")};
  if (request.since && request.until && *request.until <= *request.since)
    throw fields.invalid("until", "must be after since");
  fields.refuse_unknown();
  return bound.reply("replayed", api.resender.replay(call.get(param::name), request));
}

Reply backfill(Api& api, Call& call) {
  const Bound bound = read_seq_bound(api, call.fields());
  const bool dry_run = call.fields().boolean("dry_run").value_or(false);
  call.fields().refuse_unknown();
  const LaneState lane = api.deliveries.lane(call.get(param::name));
  const Seq through{bound.last()};
  if (dry_run) {
    const BackfillCount count = count_backfill(api.store, lane.destination(), through, api.stopping);
    JsonWriter out;
    bound.write(out.begin_object().field("records", count.looked_at).field("matching", count.matching));
    return {.body = out.end_object().take()};
  }
  std::int64_t records = 0;
  api.store.writer().write(
      [&](Transaction& transaction) { records = begin_backfill(transaction, lane.destination(), through); },
      {.adds_data = true});
  api.wake_backfills();
  return bound.reply("records", records);
}

/// It takes a comparison of its own, since the one that removes cannot stop half way.
void guard_lost_records(Api& api, const std::string& name, std::int64_t at_most) {
  const LaneState lane = api.deliveries.lane(name);
  if (const Mirror* mirror = lane.target->sink->mirror(); mirror != nullptr && !mirror->can_list()) {
    throw Problem(code::destination_conflict, name + " cannot be listed, so what it would lose cannot be counted",
                  "Leave out at_most.");
  }
  const std::int64_t lost = api.reconciler.reconcile(name, false).lost;
  if (lost > at_most) throw TooManyRecords(lost, "removed from " + name + " for good", at_most);
}

Reply reconcile(Api& api, Call& call) try {
  const bool repair = call.fields().boolean("repair").value_or(false);
  const auto choice = call.fields().choice("lost", {"keep", "remove", "adopt"});
  const auto at_most = call.fields().integer("at_most", 0, number(seq_max));
  call.fields().refuse_unknown();
  if (at_most && choice != "remove") throw call.fields().invalid("at_most", R"(goes only with "lost":"remove")");
  if (at_most) guard_lost_records(api, call.get(param::name), *at_most);
  LostRecords lost = LostRecords::keep;
  if (choice == "remove") lost = LostRecords::remove;
  if (choice == "adopt") lost = LostRecords::adopt;
  const bool is_search_index = api.deliveries.lane(call.get(param::name)).destination().traits().is_search_index;
  const Differences found = api.reconciler.reconcile(call.get(param::name), repair, lost);
  if (found.resent) return Reply::json(json_object("resent", *found.resent));
  JsonWriter out;
  out.begin_object().field("missing", found.missing).field("stale", found.stale).field("extra", found.extra);
  if (!is_search_index) out.field("lost", found.lost).field("adopted", found.adopted);
  return {.body = out.end_object().take()};
} catch (const TooManyRecords& problem) {
  return refusal_for(problem);
}

Reply rotate(Api& api, Call& call) {
  const Duration overlap = call.fields().duration("overlap", 0s).value_or(24h);
  const auto given = call.fields().string("secret");
  call.fields().refuse_unknown();
  const Lock lock(api.changing_destination);
  check_conditions(api, call);
  JsonWriter out;
  out.begin_object().field("secret", api.destinations.rotate_secret(call.get(param::name), given, overlap));
  return {.body = out.field("overlap_until", api.store.clock().wall() + overlap).end_object().take()};
}

}  // namespace

void add_destination_routes(Router& router, Api& api) {
  const auto add = [&](std::string_view method, std::string_view pattern, Reply (*handle)(Api&, Call&),
                       ParameterList parameters = {param::name, param::if_match}) {
    router.add({method, pattern, Scope::admin, std::move(parameters),
                [&api, handle, method](Call& call) {
                  if (method == "POST") check_conditions(api, call);
                  return handle(api, call);
                },
                true});
  };
  add("GET", "/v1/destinations", list, {param::limit, param::cursor});
  add("GET", "/v1/destinations/{name}", get, {param::name});
  add("PUT", "/v1/destinations/{name}", put,
      {param::name, param::if_match, param::if_none_match, param::deleted_at_most});
  add("DELETE", "/v1/destinations/{name}", remove, {param::name, param::if_match, param::at_most});
  add("POST", "/v1/destinations/{name}/pause", act_and_show<&Controls::pause>);
  add("POST", "/v1/destinations/{name}/resume", act_and_show<&Controls::resume>);
  add("POST", "/v1/destinations/{name}/retry", retry);
  add("POST", "/v1/destinations/{name}/test", test);
  add("POST", "/v1/destinations/{name}/replay", replay_events);
  add("POST", "/v1/destinations/{name}/backfill", backfill);
  add("POST", "/v1/destinations/{name}/reconcile", reconcile);
  add("POST", "/v1/destinations/{name}/rotate-secret", rotate);
}

}  // namespace outboxd
