#include "maintenance/backfill.hpp"

#include "store/records.hpp"

namespace outboxd {
namespace {

constexpr std::size_t step_records_max = 500;
constexpr std::size_t step_bytes_max = 2 * mib;

void advance(Transaction& transaction, const Destination& destination, Backfill backfill) {
  Database& database = transaction.database();
  std::size_t records = 0;
  std::size_t bytes = 0;
  const auto has_room = [&] { return records < step_records_max && bytes < step_bytes_max; };
  for (const Collection& collection : list_collections(database)) {
    if (collection.name < backfill.position.collection || !destination.filter.takes_collection(collection.name)) {
      continue;
    }
    if (collection.name != backfill.position.collection) backfill.position = {collection.name, ""};
    scan_records(database, {.collection = collection.name, .after = backfill.position.id}, [&](const Record& record) {
      backfill.position.id = record.id;
      if (destination.filter.takes_record(collection.name, record.data.view())) {
        if (destination.traits().is_index) {
          append_refresh(transaction, destination.id, backfill.position);
        } else {
          transaction.append(Fact::of_record(backfill.position, "snapshot", record.data.view()), {}, destination.id);
        }
      }
      backfill.total = std::max(backfill.total, ++backfill.done);
      ++records;
      bytes += record.data.text().size();
      return has_room();
    });
    if (!has_room()) {
      save_backfill(database, backfill);
      return;
    }
  }
  delete_backfill(database, destination.id);
}

}  // namespace

std::int64_t begin_backfill(Transaction& transaction, const Destination& destination) {
  Backfill backfill{destination.id};
  for (const Collection& collection : list_collections(transaction.database())) {
    if (destination.filter.takes_collection(collection.name)) backfill.total += collection.records;
  }
  if (backfill.total > 0) save_backfill(transaction.database(), backfill);
  return backfill.total;
}

bool step_backfills(Dispatcher& dispatcher) {
  Store& store = dispatcher.store();
  const auto backfills = load_backfills(*store.readers().for_worker());
  // A backfill can wait, and must not be what fills the disk.
  if (backfills.empty() || store.disk().is_tight()) return false;
  for (const Backfill& each : backfills) {
    std::shared_ptr<const Outlet> outlet;
    dispatcher.inspect([&](const Lanes& lanes, Queue* /*queue*/) {
      if (const Lane* lane = lanes.find(each.destination)) outlet = lane->outlet();
    });
    if (!outlet) continue;
    store.writer().write(
        [&](Transaction& transaction) {
          // Read again, since it may have been started afresh.
          for (const Backfill& current : load_backfills(transaction.database())) {
            if (current.destination == each.destination) advance(transaction, outlet->destination, current);
          }
        },
        {.adds_data = true, .weight = step_records_max});
  }
  return true;
}

void append_refresh(Transaction& transaction, DestinationId index, const RecordKey& key) {
  transaction.append(Fact::of_record(key, "snapshot", JsonView::trusted("null")), {}, index);
}

}  // namespace outboxd
