#include <fmt/core.h>

#include <algorithm>

#include "api/query_options.hpp"
#include "api/routes.hpp"
#include "delivery/dispatcher.hpp"
#include "domain/index.hpp"
#include "monitoring/status.hpp"
#include "store/records.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

/// Fetched from the index where the first few did not fill the page.
constexpr std::int64_t hits_at_once = 2500;
constexpr Duration catch_up_patience = 250ms;

/// Of the built-in indexes, one that takes the collection, and among those `search` before any other.
std::shared_ptr<const ConfiguredSink> choose_index(Dispatcher& dispatcher,
                                                   const std::optional<std::string>& collection) {
  std::shared_ptr<const ConfiguredSink> best;
  int best_rank = -1;
  for (const LaneState& index : dispatcher.index_lanes()) {
    const Destination& destination = index.destination();
    const int rank = (!collection || destination.filter.takes_collection(*collection) ? 2 : 0) +
                     (destination.name == "search" ? 1 : 0);
    if (index.target->sink->index()->can_search() && rank > best_rank) {
      best = index.target;
      best_rank = rank;
    }
  }
  if (!best) {
    throw Problem(code::no_search_index, "This box has no built-in index",
                  R"(Make one: PUT {"kind":"index"} to /v1/destinations/search.)");
  }
  return best;
}

/// An index that is sparing the disk takes what it has put off, now that someone looks.
void let_index_catch_up(Api& api, const ConfiguredSink& index) {
  const auto lane = api.dispatcher.find_lane(index.destination.name);
  if (!lane || !lane->filling) return;
  api.dispatcher.await_deliveries({{lane->id(), api.store.writer().last_seq()}}, catch_up_patience);
}

/// Why the answer may differ from the records as they are now. Empty if nothing is known to.
std::string_view lag_of(Api& api, const ConfiguredSink& index) {
  const Status status = read_status(api.store, api.dispatcher);
  const auto lane = std::ranges::find(status.lanes, index.destination.name, &LaneStatus::name);
  if (lane == status.lanes.end()) return {};
  if (lane->state == "paused") return "paused";
  return status.unfanned > 0 || lane->tally.pending > 0 || lane->backfill || lane->reconciling ? "behind" : "";
}

Reply search(Api& api, const Call& call) {
  if (!call.text("q")) throw invalid_parameter("q", "is required");
  SearchQuery query{*call.text("q"), call.text("collection"), call.cursor(),
                    static_cast<std::int64_t>(call.limit()) + 1};
  if (query.collection) {
    check_collection(*query.collection);
    call.rights().demand(Right::read, *query.collection);
  }
  query.readable = call.rights().readable();
  const Where where = read_where(call);
  const auto chosen = choose_index(api.dispatcher, query.collection);
  Index& index = *chosen->sink->index();
  let_index_catch_up(api, *chosen);
  // Asked first, so that an answer that says nothing holds everything that was written before it.
  std::string_view lag = lag_of(api, *chosen);

  Page page(call);
  const Instant deadline = api.store.clock().now() + limits::search_time_max / 2;
  for (bool more = true; more && !page.has_next(); query.limit = hits_at_once) {
    if (api.store.clock().now() > deadline) {
      // The page ends here, short, and the next goes on from the last hit that was looked at.
      while (page.add(query.after.value_or("")) != nullptr) {
      }
      break;
    }
    const std::vector<SearchHit> hits = index.search(query);
    if (index.was_rebuilding() && lag.empty()) lag = "rebuilding";
    more = std::ssize(hits) == query.limit;
    const auto database = api.store.readers().for_api();
    for (const SearchHit& hit : hits) {
      query.after = hit.position;
      // One that was deleted a moment ago is still in the index.
      const auto record = find_sound_record(*database, hit.key);
      if (!record || !where.holds(RecordView::of(*record))) continue;
      JsonWriter* item = page.add(hit.position);
      if (item == nullptr) break;
      item->begin_object().field("collection", hit.key.collection).field("id", record->id).field("seq", record->seq);
      item->field("data", record->data).field("snippet", index.snippet(query.text, *record)).end_object();
    }
  }
  Reply reply = page.reply();
  // Whether the index is behind would tell a narrow token of writes that it may not see.
  if (!lag.empty() && !call.rights().is_narrow())
    reply.body.insert(reply.body.size() - 1, fmt::format(R"(,"index":"{}")", lag));
  return reply;
}

}  // namespace

void add_search_routes(Router& router, Api& api) {
  router.add_for_narrow_tokens({"GET",
                                "/v1/search",
                                Scope::read,
                                {"q", "collection", "where", "where.*", "limit", "cursor"},
                                [&api](Call& call) { return search(api, call); }});
}

}  // namespace outboxd
