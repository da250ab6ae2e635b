#include "delivery/actions/mirror_change.hpp"

#include <algorithm>

#include "delivery/record_walk.hpp"
#include "model/at_most.hpp"
#include "model/mirror.hpp"
#include "store/tables/mirrors.hpp"

namespace outboxd {
namespace {

bool has_other_filter(const Destination& before, const Destination& after) {
  return before.filter.to_json() != after.filter.to_json();
}

bool has_other_address(const Destination& before, const Destination& after) {
  return differs_in(FieldRole::address, after.traits().fields, before.fields.view(), after.fields.view());
}

}  // namespace

void refuse_to_delete_more(Store& store, const Destination& before, const Destination& after,
                           std::optional<std::int64_t> at_most) {
  const KindTraits& kind = after.traits();
  if (!kind.is_mirror || (kind.is_search_index && !at_most) || !has_other_filter(before, after)) return;
  const JsonText was = before.filter.to_json();
  const JsonText is = after.filter.to_json();
  const bool is_no_stricter =
      is.view()["where"].is(JsonType::null) || is.view()["where"].text() == was.view()["where"].text();
  std::int64_t count = 0;
  RecordWalk{.takes_collection =
                 [&](std::string_view collection) {
                   return before.filter.takes_collection(collection) &&
                          !(is_no_stricter && after.filter.takes_collection(collection));
                 },
             .visit =
                 [&](const RecordKey& key, const Record& record) {
                   if (before.filter.takes_record(key.collection, record.data.view()) &&
                       !after.filter.takes_record(key.collection, record.data.view())) {
                     ++count;
                   }
                 }}
      .run(store);
  const std::int64_t allowed = at_most.value_or(after.at_most);
  if (count <= allowed) return;
  throw TooManyRecords(count, "deleted from the mirror " + after.name,
                       allowed > 0 ? std::optional(allowed) : std::nullopt);
}

void remember_change(Transaction& transaction, const ConfiguredSink* before, const Destination& after) {
  if (!after.traits().is_mirror || after.traits().is_search_index) return;
  Database& database = transaction.database();
  MirrorPast past = load_mirror_past(database, after.id);
  if (before == nullptr) past.begun_at = transaction.last_seq();
  if (before != nullptr && has_other_address(before->destination, after)) past.begun_at = transaction.last_seq();
  if (before != nullptr && has_other_filter(before->destination, after)) {
    const JsonText filter = before->destination.filter.to_json();
    for (const JsonView pattern : filter.view()["collections"].elements()) {
      if (std::ranges::count(past.former_collections, pattern.string()) == 0)
        past.former_collections.push_back(pattern.string());
    }
    if (!before->sink->mirror()->can_list()) {
      if (past.former_filters.empty()) past.changed_after = transaction.last_seq();
      past.former_filters.push_back(before->destination.filter);
    }
  }
  save_mirror_past(database, after.id, past);
}

bool needs_reconcile(const ConfiguredSink& before, const Destination& after) {
  const Mirror* mirror = before.sink->mirror();
  return mirror != nullptr && (has_other_address(before.destination, after) ||
                               (mirror->can_list() && has_other_filter(before.destination, after)));
}

}  // namespace outboxd
