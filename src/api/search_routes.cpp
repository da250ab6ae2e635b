#include <fmt/core.h>

#include <algorithm>

#include "api/parameters.hpp"
#include "api/query_options.hpp"
#include "api/routes.hpp"
#include "delivery/view.hpp"
#include "model/mirror.hpp"
#include "monitoring/status.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace param {

const TextParameter words({.name = "q",
                           .help = "Plain words; case and accents are ignored. Required, unless `prefix` is given"});
const TextParameter id_prefix(
    {.name = "prefix",
     .help = "Only ids that start with this. Without `q`, hits come by collection and id, with empty snippets"});
const TextParameter only_collection({.name = "collection", .help = "Only this collection", .schema = name_schema});

}  // namespace param

namespace {

/// Fetched from the mirror where the first few did not fill the page.
constexpr std::int64_t hits_at_once = 2500;
constexpr Duration catch_up_patience = 250ms;

/// Of the mirrors that can search, one that takes the collection, and among those `search` before any other.
std::shared_ptr<const ConfiguredSink> choose_mirror(const DeliveryView& deliveries,
                                                    const std::optional<std::string>& collection) {
  std::shared_ptr<const ConfiguredSink> best;
  int best_rank = -1;
  for (const LaneState& lane : deliveries.mirror_lanes()) {
    const Destination& destination = lane.destination();
    const int rank = (!collection || destination.filter.takes_collection(*collection) ? 2 : 0) +
                     (destination.name == "search" ? 1 : 0);
    if (lane.target->sink->mirror()->can_search() && rank > best_rank) {
      best = lane.target;
      best_rank = rank;
    }
  }
  if (!best) {
    throw Problem(code::no_search_index, "This box has no built-in index",
                  R"(Make one: PUT {"kind":"index"} to /v1/destinations/search.)");
  }
  return best;
}

/// A mirror that is sparing the disk takes what it has put off, now that someone looks.
void let_mirror_catch_up(Api& api, const ConfiguredSink& mirror) {
  const auto lane = api.deliveries.find_lane(mirror.destination.name);
  if (!lane || !lane->filling) return;
  api.deliveries.await_deliveries({{lane->id(), api.store.writer().last_seq()}}, catch_up_patience);
}

/// Why the answer may differ from the records as they are now. Empty if nothing is known to.
std::string_view lag_of(Api& api, const ConfiguredSink& mirror) {
  const Status status = read_status(api.store, api.deliveries);
  const auto lane = std::ranges::find(status.lanes, mirror.destination.name, &LaneStatus::name);
  if (lane == status.lanes.end()) return {};
  if (lane->state == "paused") return "paused";
  return status.unfanned > 0 || lane->tally.pending > 0 || lane->backfill || lane->reconciling ? "behind" : "";
}

std::optional<std::string> collection_in(const Call& call) {
  auto collection = call.get(param::only_collection);
  if (collection) {
    check_collection(*collection);
    call.rights().demand(Right::read, *collection);
  }
  return collection;
}

/// Ends the page here, so that the next goes on from the last place that was looked at.
void end_short(Page& page, const std::string& position) {
  while (page.add(position) != nullptr) {
  }
}

void write_hit(JsonWriter& out, const std::string& collection, const Record& record, const std::string& snippet) {
  out.begin_object().field("collection", collection).field("id", record.id).field("seq", record.seq);
  out.field("data", record.data).field("snippet", snippet).end_object();
}

/// Goes by collection and id, and needs no mirror. A position is a subject.
Reply search_ids(Store& store, const Call& call, const std::string& prefix) {
  const auto only = collection_in(call);
  const Where where = read_where(call);
  const auto cursor = call.cursor();
  if (cursor && cursor->find('/') == std::string::npos) {
    throw invalid_parameter(param::cursor, "is not one that this list gave");
  }
  const RecordKey after = cursor ? RecordKey::of_subject(*cursor) : RecordKey();
  const Instant deadline = store.clock().now() + limits::search_time_max / 2;
  const auto database = store.readers().for_api();
  Page page(call);
  for (const Collection& collection : list_collections(*database)) {
    const std::string& name = collection.name;
    if (page.has_next()) break;
    if (name < after.collection || only.value_or(name) != name || !call.rights().allows(Right::read, name)) continue;
    RecordRange range{.collection = name, .prefix = prefix};
    if (name == after.collection) range.after = after.id;
    scan_records(*database, range, [&](const Record& record) {
      const std::string position = RecordKey{name, record.id}.subject();
      if (where.holds(RecordView::of(record))) {
        if (JsonWriter* item = page.add(position)) write_hit(*item, name, record, "");
      }
      if (!page.has_next() && store.clock().now() > deadline) end_short(page, position);
      return !page.has_next();
    });
  }
  return page.reply();
}

Reply search(Api& api, const Call& call) {
  const std::string prefix = call.get(param::id_prefix).value_or("");
  const auto words = call.get(param::words);
  if (!words && !prefix.empty()) return search_ids(api.store, call, prefix);
  if (!words) throw invalid_parameter(param::words, "is required");
  SearchQuery query{*words, collection_in(call), call.cursor(), static_cast<std::int64_t>(call.limit()) + 1};
  query.readable = call.rights().readable();
  const Where where = read_where(call);
  const auto chosen = choose_mirror(api.deliveries, query.collection);
  Mirror& mirror = *chosen->sink->mirror();
  let_mirror_catch_up(api, *chosen);
  // Asked first, so that an answer that says nothing holds everything that was written before it.
  std::string_view lag = lag_of(api, *chosen);

  Page page(call);
  const Instant deadline = api.store.clock().now() + limits::search_time_max / 2;
  for (bool more = true; more && !page.has_next(); query.limit = hits_at_once) {
    if (api.store.clock().now() > deadline) {
      end_short(page, query.after.value_or(""));
      break;
    }
    const std::vector<SearchHit> hits = mirror.search(query);
    if (mirror.was_reindexing() && lag.empty()) lag = "rebuilding";
    more = std::ssize(hits) == query.limit;
    const auto database = api.store.readers().for_api();
    for (const SearchHit& hit : hits) {
      query.after = hit.position;
      if (!hit.key.id.starts_with(prefix)) continue;
      // One that was deleted a moment ago is still in the mirror.
      const auto record = find_sound_record(*database, hit.key);
      if (!record || !where.holds(RecordView::of(*record))) continue;
      JsonWriter* item = page.add(hit.position);
      if (item == nullptr) break;
      write_hit(*item, hit.key.collection, *record, mirror.snippet(query.text, *record));
    }
  }
  Reply reply = page.reply();
  // Whether the mirror is behind would tell a narrow token of writes that it may not see.
  if (!lag.empty() && !call.rights().is_narrow())
    reply.body.insert(reply.body.size() - 1, fmt::format(R"(,"index":"{}")", lag));
  return reply;
}

}  // namespace

void add_search_routes(Router& router, Api& api) {
  router.add_for_narrow_tokens({"GET",
                                "/v1/search",
                                Scope::read,
                                {param::words, param::id_prefix, param::only_collection, param::where,
                                 param::short_where, param::tz, param::limit, param::cursor},
                                [&api](Call& call) { return search(api, call); }});
}

}  // namespace outboxd
