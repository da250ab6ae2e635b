#include "mirrors/resending.hpp"

#include <algorithm>

#include "delivery/record_walk.hpp"
#include "mirrors/refreshes.hpp"
#include "store/tables/destinations.hpp"
#include "store/tables/mirrors.hpp"

namespace outboxd {

std::int64_t resend_records(Store& store, const Destination& mirror, bool removes_others,
                            const std::atomic<bool>& stopping) {
  Refreshes refreshes(store, mirror, stopping);
  std::int64_t count = 0;
  RecordWalk{.takes_collection = [&](std::string_view name) { return mirror.filter.takes_collection(name); },
             .visit =
                 [&](const RecordKey& key, const Record& record) {
                   const bool is_taken = mirror.filter.takes_record(key.collection, record.data.view());
                   if (is_taken) ++count;
                   if (is_taken || removes_others) refreshes.add(key);
                 },
             .after_page = [&] { refreshes.commit_if_many(); }}
      .run(store);
  refreshes.commit();
  return count;
}

void resend_for_new_filter(Store& store, const Destination& mirror, const std::atomic<bool>& stopping) {
  MirrorPast past;
  std::vector<Filter> filters;
  {
    const auto database = store.readers().for_worker();
    database->run("BEGIN");
    past = load_mirror_past(*database, mirror.id);
    if (past.former_filters.empty()) return;
    // The lane may not know the latest yet.
    filters = past.former_filters;
    filters.push_back(load_filters(*database, mirror.id).back().filter);
  }
  const auto count_taking = [&](std::string_view collection) {
    return std::ranges::count_if(filters, [&](const Filter& filter) { return filter.takes_collection(collection); });
  };
  const auto is_mixed = [&](std::int64_t count) { return count > 0 && count < std::ssize(filters); };

  Refreshes refreshes(store, mirror, stopping);
  const auto after_page = [&] { refreshes.commit_if_many(); };
  RecordWalk{.takes_collection = [&](std::string_view name) { return count_taking(name) > 0; },
             .visit =
                 [&](const RecordKey& key, const Record& record) {
                   const auto taking = std::ranges::count_if(filters, [&](const Filter& filter) {
                     return filter.takes_record(key.collection, record.data.view());
                   });
                   if (is_mixed(taking)) refreshes.add(key);
                 },
             .after_page = after_page}
      .run(store);
  // The lane has not heard of these, and the walk may have come too late to see what they were.
  const auto add_unheard = [&](const Event& event) {
    if (is_mixed(count_taking(event.record_key().collection))) refreshes.add(event.record_key());
  };
  visit_changes_since(store, past.changed_after, add_unheard, after_page);
  refreshes.commit();

  store.writer().write([&](Transaction& transaction) {
    MirrorPast now = load_mirror_past(transaction.database(), mirror.id);
    if (now.former_filters.size() != past.former_filters.size()) return;
    now.former_filters.clear();
    save_mirror_past(transaction.database(), mirror.id, now);
  });
}

}  // namespace outboxd
