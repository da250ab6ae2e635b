// What a box that follows this one asks.
#include <fmt/core.h>

#include "api/parameters.hpp"
#include "api/routes.hpp"
#include "base/text.hpp"
#include "base/zstd.hpp"
#include "sources/outboxd/local_owner.hpp"
#include "sources/outboxd/wire.hpp"

namespace outboxd {
namespace {

const TextParameter collections({.name = "collections", .help = "Their names, between commas. Required"});
const TextParameter collection({.name = "collection", .help = "Required", .schema = param::name_schema});
const TextParameter where({.name = "where", .help = "Only the records that match this filter, as JSON"});
const TextParameter cursor({.name = "cursor", .help = "That of the last answer"});
const TextParameter after({.name = "after", .help = "Only the records past this id"});
const TextParameter through({.name = "through", .help = "Only the records up to this id"});
const TextParameter held({.name = "held", .help = "The digests of the follower's records there, 16 hex digits each"});
const HeaderParameter accept_encoding({.name = "Accept-Encoding", .help = "With `zstd`, a long answer is compressed"});

constexpr std::size_t packed_from_bytes = 512;

std::string readable(const Call& call, std::string_view name) {
  check_collection(name);
  call.rights().demand(Right::read, name);
  return std::string(name);
}

std::string required(const Call& call, const TextParameter& parameter) {
  auto value = call.get(parameter);
  if (!value) throw invalid_parameter(parameter, "is required");
  return std::move(*value);
}

JsonText where_in(const Call& call) {
  const auto text = call.get(where);
  return text ? JsonText::parse(*text) : JsonText();
}

follow::Stretch stretch_in(const Call& call) {
  return {readable(call, required(call, collection)), where_in(call), call.get(after).value_or("")};
}

Reply reply_with(const Call& call, const JsonText& json) {
  Reply reply{.headers = {{"Cache-Control", "no-store"}}};
  const bool packs =
      json.text().size() >= packed_from_bytes && call.get(accept_encoding).value_or("").starts_with("zstd");
  reply.body = packs ? zstd_pack(json.text()) : json.text();
  if (packs) reply.headers.emplace_back("Content-Encoding", "zstd");
  return reply;
}

Reply get_changes(Api& api, const Call& call) {
  follow::ChangesAsked asked{.where = where_in(call), .cursor = call.get(cursor).value_or("")};
  const std::string names = required(call, collections);
  for (const std::string_view name : split(names, ',')) asked.collections.push_back(readable(call, name));
  if (asked.collections.size() > follow::collections_max) {
    throw invalid_parameter(collections, fmt::format("may name at most {}", follow::collections_max));
  }
  const follow::Changes answer = follow::LocalOwner(api.store).changes(asked);
  Reply reply = reply_with(call, to_json(answer));
  reply.is_poll = answer.is_whole && !answer.has_more;
  return reply;
}

Reply get_differences(Api& api, const Call& call) {
  const follow::Stretch stretch = stretch_in(call);
  const auto digests = follow::read_digests(call.get(held).value_or(""));
  if (!digests || digests->size() > follow::span_records_max) {
    throw invalid_parameter(held, fmt::format("must be at most {} times 16 hex digits", follow::span_records_max));
  }
  const std::string last = call.get(through).value_or("");
  return reply_with(call, to_json(follow::LocalOwner(api.store).differences(stretch, last, *digests)));
}

Reply compare(Api& api, Call& call) {
  const follow::Stretch stretch = stretch_in(call);
  return Reply::json(to_json(follow::LocalOwner(api.store).compare(stretch, follow::read_spans(call.body()))));
}

Reply find_erased(Api& api, Call& call) {
  const std::string name = readable(call, required(call, collection));
  Fields& fields = call.fields();
  const auto ids = fields.strings("ids");
  if (!ids || ids->size() > follow::asked_ids_max) {
    throw fields.invalid("ids", fmt::format("must be a list of at most {}", follow::asked_ids_max));
  }
  const Seq since{fields.integer("after", 0, number(seq_max)).value_or(0)};
  return Reply::json(to_json(follow::LocalOwner(api.store).erased(name, *ids, since)));
}

}  // namespace

void add_follow_routes(Router& router, Api& api) {
  const auto add = [&](std::string_view method, std::string_view path, ParameterList parameters, auto handle) {
    router.add_for_narrow_tokens(
        {method, path, Scope::read, std::move(parameters), [&api, handle](Call& call) { return handle(api, call); }});
  };
  add("GET", "/v1/follow/changes", {collections, where, cursor, accept_encoding}, get_changes);
  add("POST", "/v1/follow/compare", {collection, where, after}, compare);
  add("GET", "/v1/follow/differences", {collection, where, after, through, held, accept_encoding}, get_differences);
  add("POST", "/v1/follow/erased", {collection}, find_erased);
}

}  // namespace outboxd
