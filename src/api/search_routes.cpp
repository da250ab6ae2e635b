#include "api/routes.hpp"
#include "delivery/dispatcher.hpp"
#include "domain/index.hpp"
#include "store/records.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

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

Reply search(Api& api, const Call& call) {
  if (!call.text("q")) throw invalid_parameter("q", "is required");
  const SearchQuery query{*call.text("q"), call.text("collection"), call.numeric_cursor().value_or(0),
                          static_cast<std::int64_t>(call.limit()) + 1};
  if (query.collection) check_collection(*query.collection);
  const auto hits = choose_index(api.dispatcher, query.collection)->sink->index()->search(query);

  Page page(call);
  std::int64_t position = query.offset;
  const auto database = api.store.readers().for_api();
  for (const SearchHit& hit : hits) {
    // One that was deleted a moment ago is still in the index.
    const auto record = find_sound_record(*database, hit.key);
    JsonWriter* item = page.add(std::to_string(++position));
    if (item == nullptr) break;
    if (!record) continue;
    item->begin_object().field("collection", hit.key.collection).field("id", record->id).field("seq", record->seq);
    item->field("data", record->data).field("snippet", hit.snippet).end_object();
  }
  return page.reply();
}

}  // namespace

void add_search_routes(Router& router, Api& api) {
  router.add({"GET", "/v1/search", Scope::read, {"q", "collection", "limit", "cursor"}, [&api](Call& call) {
                return search(api, call);
              }});
}

}  // namespace outboxd
