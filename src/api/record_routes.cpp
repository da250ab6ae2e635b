#include <fmt/core.h>

#include <algorithm>

#include "api/parameters.hpp"
#include "api/query_options.hpp"
#include "api/routes.hpp"
#include "api/views.hpp"
#include "collections/queries/aggregate.hpp"
#include "collections/queries/listing.hpp"
#include "http/preconditions.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"
#include "writes/ownership.hpp"

namespace outboxd {
namespace param {

const TextParameter group_by({.name = "group_by",
                              .help = "Dotted paths between commas. One that holds a time may end in `:minute`, "
                                      "`:hour`, `:day`, `:week`, `:month` or `:year`",
                              .schema = R"({"type":"string","examples":["till,@created_at:day"]})"});
const TextParameter sum({.name = "sum", .help = "Dotted paths between commas"});
const TextParameter avg({.name = "avg", .help = "Dotted paths between commas"});
const TextParameter min({.name = "min", .help = "Dotted paths between commas"});
const TextParameter max({.name = "max", .help = "Dotted paths between commas"});
const FlagParameter skip_invalid(
    {.name = "skip_invalid",
     .help = "Leave out the values that a total cannot take, and count them in `left_out`. Otherwise they get 422"});

}  // namespace param

namespace {

/// A copy whose peer was forgotten has none.
void name_owner(Reply& reply, Database& database, const RecordKey& key, const std::optional<Record>& copy) try {
  refuse_if_peer_owns(database, key, copy);
} catch (const Problem& problem) {
  if (!problem.is(code::read_only)) throw;
  reply.headers.emplace_back("Owning-Peer", key.id.substr(0, key.id.find(owner_mark)));
}

Reply get_record(Store& store, const Call& call) {
  const RecordKey key = RecordKey::checked(call.get(param::collection), call.get(param::record_id));
  call.rights().demand(Right::read, key.collection);
  const auto record = find_record(*store.readers().for_api(), key);
  if (!record) throw Problem(code::not_found, "There is no record " + key.subject());
  Reply reply{.body = record->data.text(), .headers = {{"ETag", fmt::format("\"{}\"", number(record->seq))}}};
  if (record->origin) name_owner(reply, *store.readers().for_api(), key, record);
  return reply;
}

Reply list_records(Api& api, const Call& call) {
  RecordQuery query = read_record_query(call);
  query.descending = call.get(param::order) == "desc";
  if (query.descending && call.has(param::sort)) {
    throw invalid_parameter(param::order, "is for the order of ids. In sort, put a - before a field instead");
  }
  read_sort(call, query);
  if (const auto position = call.cursor(); position && !start_after(query, *position)) {
    throw invalid_parameter(param::cursor, "is not one that this list gave with this sort");
  }
  auto feed_start = follow_after(api.store);
  Page page(call);
  // The records are in memory before the page is, so its room is taken for them.
  const auto make_room = [&](std::size_t bytes) { page.make_room(bytes); };
  for (Record& found : first_records(api.queries, query, call.limit(), make_room)) {
    const Record record = std::move(found);
    if (JsonWriter* item = page.add(position_of(query, record))) write_record_item(*item, record);
  }
  Reply reply = page.reply();
  reply.headers.push_back(std::move(feed_start));
  return reply;
}

SortTerms read_fields(const Call& call, const TextParameter& parameter) {
  SortTerms terms = read_terms(call, parameter);
  if (std::ranges::any_of(terms, &SortTerm::descending))
    throw invalid_parameter(parameter, "takes fields with no - before them");
  return terms;
}

Reply aggregate(Api& api, const Call& call) {
  const RecordQuery query = read_record_query(call);
  const Aggregate asked{.group_by = read_terms(call, param::group_by),
                        .sum = read_fields(call, param::sum),
                        .min = read_fields(call, param::min),
                        .max = read_fields(call, param::max),
                        .avg = read_fields(call, param::avg),
                        .skip_invalid = call.get(param::skip_invalid),
                        .zone = read_zone(call)};
  std::int64_t left_out = 0;
  JsonWriter out;
  out.begin_object().field("items", aggregate_records(api.queries, query, asked, &left_out));
  if (asked.skip_invalid) out.field("left_out", left_out);
  return Reply::json(out.end_object().take_json());
}

}  // namespace

void add_record_routes(Router& router, Api& api) {
  router.add_for_narrow_tokens({"GET",
                                "/v1/records/{collection}/{id}",
                                Scope::read,
                                {param::collection, param::record_id, param::if_match, param::if_none_match},
                                [&api](Call& call) { return get_record(api.store, call); }});
  router.add_for_narrow_tokens({"GET",
                                "/v1/records/{collection}",
                                Scope::read,
                                {param::collection, param::limit, param::cursor, param::order, param::prefix,
                                 param::sort, param::where, param::short_where, param::tz},
                                [&api](Call& call) { return list_records(api, call); }});
  router.add_for_narrow_tokens({"GET",
                                "/v1/aggregate/{collection}",
                                Scope::read,
                                {param::collection, param::prefix, param::group_by, param::sum, param::avg, param::min,
                                 param::max, param::skip_invalid, param::where, param::short_where, param::tz},
                                [&api](Call& call) { return aggregate(api, call); }});
}

}  // namespace outboxd
