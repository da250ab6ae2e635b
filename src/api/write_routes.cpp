#include <fmt/core.h>

#include <algorithm>

#include "api/parameters.hpp"
#include "api/routes.hpp"
#include "api/scheduled_routes.hpp"
#include "api/write_options.hpp"
#include "base/crypto.hpp"
#include "base/text.hpp"
#include "erasure/eraser.hpp"
#include "http/preconditions.hpp"
#include "mirrors/waiters.hpp"
#include "model/limits.hpp"
#include "model/query/increment.hpp"
#include "store/store.hpp"
#include "writes/ops.hpp"
#include "writes/record_ids.hpp"

namespace outboxd {
namespace param {

const FlagParameter erase(
    {.name = "erase",
     .help = "Needs the scope admin. Takes the record's data out of its events, dead letters, replies and search, "
             "gives up its deliveries, and sends a `deleted` event with `erased`. The record need not exist. The files "
             "are wiped once the status has `erasures_pending` 0",
     .needs_admin = true});

}  // namespace param

namespace {

using Verb = Op::Verb;

constexpr std::size_t usual_receipt_bytes = 160;

struct Written {
  std::vector<Receipt> receipts;
  /// Only if the request asked to wait.
  std::optional<bool> indexed;
};

Written commit(Api& api, const Call& call, std::string_view body, WriteRequest request) {
  const auto wait = call.takes(param::wait) ? call.get(param::wait) : std::nullopt;
  request.traceparent = read_traceparent(call);
  request.idempotency = read_idempotency(call, body);
  request.rights = &call.rights();
  if (request.idempotency && call.rights().is_narrow())
    request.idempotency->key.insert(0, call.rights().owner() + '\n');
  const bool erases = std::ranges::any_of(request.ops, &Op::erases);
  // Or else the key of a plain delete would answer for an erasure that never happened.
  if (request.idempotency && erases) request.idempotency->fingerprint += "erase";
  request.idempotency_lifetime = api.idempotency_lifetime;

  Written written;
  const auto began = std::chrono::steady_clock::now();
  try {
    written.receipts = write(api.store.writer(), request);
  } catch (const Problem& problem) {
    if (problem.code.status >= 500) ++api.writes_refused;
    throw;
  }
  api.write_time.observe(
      std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - began));
  api.writes += std::ssize(written.receipts);
  if (std::ranges::any_of(request.ops, [](const Op& op) { return op.timing.has_value(); })) api.wake_scheduler();
  if (erases) api.eraser.withdraw_through(written.receipts.front().seq);
  if (!wait) return written;

  std::vector<Waiters::Written> records;
  for (const Receipt& receipt : written.receipts) {
    if (receipt.key) records.push_back({*receipt.key, receipt.seq, receipt.event_id.has_value()});
  }
  written.indexed = api.waiters.wait(records, *wait);
  return written;
}

void write_receipt(JsonWriter& out, const Receipt& receipt, std::optional<bool> indexed, bool erased = false) {
  if (receipt.scheduling) return write_scheduling(out, *receipt.scheduling);
  out.begin_object();
  if (receipt.key) out.field("collection", receipt.key->collection).field("id", receipt.key->id);
  out.field("seq", receipt.seq).field("event_id", receipt.event_id);
  if (receipt.key) out.field("changed", receipt.event_id.has_value());
  if (receipt.value) out.field("value", receipt.value);
  if (erased) out.field("erased", true);
  if (indexed) out.field("indexed", *indexed && receipt.key);
  out.end_object();
}

/// Of what a POST has made, whose names need no escaping.
std::string location_of(const Receipt& receipt) {
  if (receipt.key) return fmt::format("/v1/records/{}/{}", receipt.key->collection, receipt.key->id);
  return "/v1/events/" + receipt.event_id.value_or("");
}

Reply commit_one(Api& api, const Call& call, std::string_view body, Op op) {
  const bool erases = op.erases;
  WriteRequest request;
  request.ops.push_back(std::move(op));
  const Written written = commit(api, call, body, std::move(request));
  const Receipt& receipt = written.receipts.front();
  JsonWriter out;
  out.reserve(usual_receipt_bytes);
  write_receipt(out, receipt, written.indexed, erases);
  if (const auto& scheduling = receipt.scheduling) {
    if (scheduling->cancelled) return {200, out.take()};
    if (!scheduling->deliver_at) throw nothing_scheduled(scheduling->key);
    return {.status = 202,
            .body = out.take(),
            .headers = {{"Location", "/v1/scheduled/" + percent_encode(scheduling->key)}}};
  }
  Reply reply{receipt.created ? 201 : 200, out.take()};
  if (receipt.created && call.request.method() == "POST") reply.headers.emplace_back("Location", location_of(receipt));
  return reply;
}

Reply write_record(Api& api, const Call& call, Verb verb, std::string id) {
  Op op{.verb = verb,
        .key = RecordKey::checked(call.get(param::collection), std::move(id)),
        .expected = read_precondition(call.request),
        .id = call.request.method() == "POST" ? Op::Id::suggested : Op::Id::given,
        .erases = verb == Verb::remove && call.get(param::erase)};
  const std::string body = call.request.read_body(limits::record_bytes_max, code::record_too_large, "A record");
  JsonText data;
  if (verb != Verb::remove) {
    data = JsonText::parse(body);
    op.data = data.view();
    check_record_data(op.data);
  }
  return commit_one(api, call, body, std::move(op));
}

Op read_op(JsonView json, Random& random) {
  if (!json.is(JsonType::object)) throw Problem(code::not_an_object, "An op must be a JSON object");
  Fields fields(json);
  const auto given = fields.choice("op", {"put", "patch", "delete", "emit", "increment", "cancel"});
  if (!given) throw fields.invalid("op", "is required");
  const std::string_view verb = *given;
  if (verb == "emit") return read_emit(fields, random);
  if (verb == "cancel") return read_cancel(fields);

  Op op{.verb = Verb::remove, .key = {fields.required_string("collection")}};
  if (auto id = fields.string("id")) {
    op.key = RecordKey::checked(std::move(op.key.collection), std::move(*id));
  } else if (verb == "put") {
    check_collection(op.key.collection);
    op.id = Op::Id::missing;
  } else {
    throw fields.invalid("id", "is required");
  }
  if (const auto version = fields.integer("if_seq", 0, number(seq_max))) op.expected.at_one_of = {{Seq{*version}}};
  if (verb == "increment") {
    op.verb = Verb::increment;
    op.increment = std::make_shared<Increment>(Increment::read(fields));
  } else if (verb != "delete") {
    const auto data = fields.any("data");
    if (!data) throw fields.invalid("data", "is required");
    op.verb = verb == "put" ? Verb::put : Verb::patch;
    op.data = *data;
    check_record_data(op.data);
  }
  fields.refuse_unknown();
  return op;
}

void refuse_precondition(const Request& request) {
  if (!EntityTags::of(request, param::if_match) && !EntityTags::of(request, param::if_none_match)) return;
  throw Problem(code::invalid_header,
                "If-Match and If-None-Match guard only the write of a single record or scheduled event",
                "Use if_seq in a transaction.");
}

Reply emit(Api& api, const Call& call) {
  const std::string body = read_event_body(call);
  const JsonText json = JsonText::parse(body, JsonText::depth_max + 1);
  Fields fields(json.view());
  Op op = read_emit(fields, api.random);
  if (!op.timing) refuse_precondition(call.request);
  op.expected = read_precondition(call.request);
  return commit_one(api, call, body, std::move(op));
}

Reply cancel(Api& api, const Call& call) {
  return commit_one(api, call, {},
                    {.verb = Verb::cancel,
                     .expected = read_precondition(call.request),
                     .scheduled_key = call.get(param::scheduled_key)});
}

Reply transact(Api& api, const Call& call) {
  refuse_precondition(call.request);
  const std::string body =
      call.request.read_body(limits::transaction_bytes_max, code::transaction_too_large, "A transaction");
  const JsonText json = JsonText::parse(body, JsonText::depth_max + 3);
  Fields fields(json.view());
  const auto list = fields.any("ops");
  if (!list || !list->is(JsonType::array)) throw fields.invalid("ops", "must be a list");
  fields.refuse_unknown();
  const auto ops = list->elements();
  if (ops.size() > limits::transaction_ops_max) {
    throw Problem(code::transaction_too_large,
                  fmt::format("A transaction has at most {} ops, not {}", limits::transaction_ops_max, ops.size()));
  }

  WriteRequest request{.is_transaction = true};
  request.ops.reserve(ops.size());
  try {
    for (const JsonView op : ops) request.ops.push_back(read_op(op, api.random));
  } catch (const Problem& problem) {
    throw in_op(problem, request.ops.size());
  }
  const Written written = commit(api, call, body, std::move(request));

  JsonWriter out;
  out.reserve(usual_receipt_bytes * written.receipts.size());
  out.begin_object().key("results").begin_array();
  for (const Receipt& receipt : written.receipts) write_receipt(out, receipt, written.indexed);
  out.end_array();
  if (written.indexed) out.field("indexed", written.indexed);
  return {.body = out.end_object().take()};
}

}  // namespace

void add_write_routes(Router& router, Api& api) {
  const auto add = [&](std::string_view method, std::string_view pattern, ParameterList parameters,
                       std::function<Reply(Call&)> handle) {
    parameters.insert(parameters.end(), {param::idempotency_key, param::traceparent});
    router.add_for_narrow_tokens({method, pattern, Scope::write, std::move(parameters), std::move(handle), true});
  };
  const auto add_by_id = [&](std::string_view method, Verb verb, ParameterList parameters) {
    parameters.insert(parameters.begin(), {param::collection, param::record_id, param::if_match, param::if_none_match});
    add(method, "/v1/records/{collection}/{id}", std::move(parameters),
        [&api, verb](Call& call) { return write_record(api, call, verb, call.get(param::record_id)); });
  };
  add_by_id("PUT", Verb::put, {param::wait});
  add_by_id("PATCH", Verb::patch, {param::wait});
  add_by_id("DELETE", Verb::remove, {param::wait, param::erase});
  add("POST", "/v1/records/{collection}", {param::collection, param::wait}, [&api](Call& call) {
    return write_record(api, call, Verb::put, new_record_id(api.store.clock().wall(), api.random));
  });
  add("POST", "/v1/events", {param::wait, param::if_match, param::if_none_match},
      [&api](Call& call) { return emit(api, call); });
  add("DELETE", "/v1/scheduled/{key}", {param::scheduled_key, param::if_match},
      [&api](Call& call) { return cancel(api, call); });
  add("POST", "/v1/transactions", {param::wait}, [&api](Call& call) { return transact(api, call); });
}

}  // namespace outboxd
