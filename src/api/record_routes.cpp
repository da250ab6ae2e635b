#include <fmt/core.h>

#include <algorithm>

#include "api/query_options.hpp"
#include "api/routes.hpp"
#include "api/views.hpp"
#include "collections/queries/aggregate.hpp"
#include "collections/queries/listing.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

Reply get_record(Store& store, const Call& call) {
  const RecordKey key = RecordKey::checked(call.segment(0), call.segment(1));
  call.rights().demand(Right::read, key.collection);
  const auto record = find_record(*store.readers().for_api(), key);
  if (!record) throw Problem(code::not_found, "There is no record " + key.subject());
  return {.body = record->data.text(), .headers = {{"ETag", fmt::format("\"{}\"", number(record->seq))}}};
}

Reply list_records(Api& api, const Call& call) {
  RecordQuery query = read_record_query(call);
  if (const auto position = call.cursor(); position && !start_after(query, *position)) {
    throw invalid_parameter("cursor", "is not one that this list gave with this sort");
  }
  Page page(call);
  // The records are in memory before the page is, so its room is taken for them.
  const auto make_room = [&](std::size_t bytes) { page.make_room(bytes); };
  for (Record& found : first_records(api.queries, query, call.limit(), make_room)) {
    const Record record = std::move(found);
    if (JsonWriter* item = page.add(position_of(query, record))) write_record_item(*item, record);
  }
  return page.reply();
}

SortTerms read_fields(const Call& call, std::string_view name) {
  SortTerms terms = read_terms(call, name);
  if (std::ranges::any_of(terms, &SortTerm::descending))
    throw invalid_parameter(name, "takes fields with no - before them");
  return terms;
}

Reply aggregate(Api& api, const Call& call) {
  const RecordQuery query = read_record_query(call);
  const Aggregate asked{read_terms(call, "group_by"), read_fields(call, "sum"), read_fields(call, "min"),
                        read_fields(call, "max")};
  return Reply::json(json_object("items", aggregate_records(api.queries, query, asked)));
}

}  // namespace

void add_record_routes(Router& router, Api& api) {
  router.add_for_narrow_tokens({"GET", "/v1/records/{collection}/{id}", Scope::read, {}, [&api](Call& call) {
                                  return get_record(api.store, call);
                                }});
  router.add_for_narrow_tokens({"GET",
                                "/v1/records/{collection}",
                                Scope::read,
                                {"limit", "cursor", "order", "prefix", "sort", "where", "where.*"},
                                [&api](Call& call) { return list_records(api, call); }});
  router.add_for_narrow_tokens({"GET",
                                "/v1/aggregate/{collection}",
                                Scope::read,
                                {"prefix", "group_by", "sum", "min", "max", "where", "where.*"},
                                [&api](Call& call) { return aggregate(api, call); }});
}

}  // namespace outboxd
