#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#include "api/parameters.hpp"
#include "api/routes.hpp"
#include "delivery/actions/pulls.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

std::optional<Receipts> read_receipts(Fields& fields, std::string_view name) {
  auto receipts = fields.strings(name);
  if (receipts && std::ssize(*receipts) > limits::leases_max) {
    throw fields.invalid(name, fmt::format("may hold at most {} receipts", limits::leases_max));
  }
  return receipts;
}

Receipts required_receipts(Fields& fields) {
  auto receipts = read_receipts(fields, "receipts");
  if (!receipts) throw fields.invalid("receipts", "is required");
  return std::move(*receipts);
}

std::optional<Duration> read_lease(Fields& fields) { return fields.duration("lease", 1ms, limits::lease_max); }

Reply counted_reply(std::string_view done, const ReceiptCount& count) {
  JsonWriter out;
  return {.body = out.begin_object().field(done, count.live).field("stale", count.stale).end_object().take()};
}

Reply receive(Pulls& pulls, Call& call) {
  const std::string& name = call.get(param::name);
  Fields& fields = call.fields();
  const ReceiveRequest request{
      .events_max = static_cast<std::size_t>(fields.integer("max", 1, limits::leases_max).value_or(1)),
      .wait = fields.duration("wait", 0s, limits::receive_wait_max).value_or(0s),
      .lease = read_lease(fields),
      .ack = read_receipts(fields, "ack").value_or(Receipts()),
      .is_wanted = [&call] { return call.request.is_wanted(); }};
  fields.refuse_unknown();
  Received received = pulls.receive(name, request);

  std::size_t bytes = 0;
  for (const LeasedEvent& item : received.items) bytes += item.event->body.size();
  try {
    if (bytes > Request::unbudgeted_bytes) call.request.await_room_for_reply(bytes);
    if (request.wait > 0s) call.admit_again();
  } catch (const Problem&) {
    pulls.recall(name, received.items);
    throw;
  }
  if (request.wait > 0s && !call.request.is_wanted()) pulls.recall(name, std::exchange(received.items, {}));

  JsonWriter out;
  out.begin_object().key("items").begin_array();
  for (const LeasedEvent& item : received.items) {
    out.begin_object().field("receipt", item.receipt).field("attempt", item.attempt);
    out.field("event", item.event->json()).end_object();
  }
  return {.body = out.end_array().field("stale", received.stale).end_object().take()};
}

Reply ack(Pulls& pulls, Call& call) {
  const Receipts receipts = required_receipts(call.fields());
  call.fields().refuse_unknown();
  return counted_reply("acked", pulls.ack(call.get(param::name), receipts));
}

Reply nack(Pulls& pulls, Call& call) {
  Fields& fields = call.fields();
  const Receipts receipts = required_receipts(fields);
  const std::string error = fields.string("error").value_or("");
  const bool reject = fields.boolean("reject").value_or(false);
  fields.refuse_unknown();
  return counted_reply("nacked", pulls.nack(call.get(param::name), receipts, error, reject));
}

Reply extend(Pulls& pulls, Call& call) {
  const Receipts receipts = required_receipts(call.fields());
  const auto lease = read_lease(call.fields());
  call.fields().refuse_unknown();
  return counted_reply("extended", pulls.extend(call.get(param::name), receipts, lease));
}

}  // namespace

void add_pull_routes(Router& router, Api& api) {
  const auto add = [&](std::string_view pattern, Reply (*handle)(Pulls&, Call&)) {
    router.add_for_narrow_tokens({"POST", pattern, Scope::write, {param::name}, [&api, handle](Call& call) {
                                    call.rights().demand(Right::pull, call.get(param::name));
                                    return handle(api.pulls, call);
                                  }});
  };
  add("/v1/destinations/{name}/receive", receive);
  add("/v1/destinations/{name}/ack", ack);
  add("/v1/destinations/{name}/nack", nack);
  add("/v1/destinations/{name}/extend", extend);
}

}  // namespace outboxd
