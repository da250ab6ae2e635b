#include <fmt/core.h>

#include "api/query_options.hpp"
#include "api/routes.hpp"
#include "api/views.hpp"
#include "store/records.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

/// A long search lets go of its snapshot this often, so that the log can start over.
constexpr int rows_per_snapshot = 5000;

Reply get_record(Store& store, const Call& call) {
  const RecordKey key = RecordKey::checked(call.segment(0), call.segment(1));
  const auto record = find_record(*store.readers().for_api(), key);
  if (!record) throw Problem(code::not_found, "There is no record " + key.subject());
  return {.body = record->data.text(), .headers = {{"ETag", fmt::format("\"{}\"", number(record->seq))}}};
}

Reply list_records(Store& store, const Call& call) {
  check_collection(call.segment(0));
  RecordRange range{call.segment(0), call.text("prefix").value_or(""), call.cursor(), call.is_descending()};
  const Where where = read_where(call);
  Page page(call);
  for (int rows = rows_per_snapshot; rows == rows_per_snapshot && !page.has_next();) {
    rows = 0;
    scan_records(*store.readers().for_api(), RecordRange(range), [&](const Record& record) {
      range.after = record.id;
      if (where.holds(RecordView::of(record))) {
        if (JsonWriter* item = page.add(record.id)) write_record_item(*item, record);
      }
      return ++rows < rows_per_snapshot && !page.has_next();
    });
  }
  return page.reply();
}

Reply collections(Store& store, const Call& call) {
  const std::string after = call.cursor().value_or("");
  Page page(call);
  for (const Collection& collection : list_collections(*store.readers().for_api())) {
    if (JsonWriter* item = collection.name > after ? page.add(collection.name) : nullptr) {
      item->begin_object().field("name", collection.name).field("records", collection.records).end_object();
    }
  }
  return page.reply();
}

}  // namespace

void add_record_routes(Router& router, Api& api) {
  Store& store = api.store;
  router.add({"GET", "/v1/records/{collection}/{id}", Scope::read, {}, [&store](Call& call) {
                return get_record(store, call);
              }});
  router.add({"GET",
              "/v1/records/{collection}",
              Scope::read,
              {"limit", "cursor", "order", "prefix", "where", "where.*"},
              [&store](Call& call) { return list_records(store, call); }});
  router.add({"GET", "/v1/collections", Scope::read, {"limit", "cursor"}, [&store](Call& call) {
                return collections(store, call);
              }});
}

}  // namespace outboxd
