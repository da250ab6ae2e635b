#include "maintenance/backfill.hpp"

#include "delivery/dispatcher.hpp"
#include "delivery/lane/payloads.hpp"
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
        Payloads::of(destination).append_snapshot(transaction, destination.id, backfill.position, record.data.view());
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

bool step_backfills(Store& store, Dispatcher& dispatcher) {
  const auto backfills = load_backfills(*store.readers().for_worker());
  // A backfill can wait, and must not be what fills the disk.
  if (backfills.empty() || store.disk().is_tight()) return false;
  for (const LaneState& lane : dispatcher.state().lanes) {
    if (std::ranges::count(backfills, lane.id(), &Backfill::destination) == 0) continue;
    store.writer().write(
        [&](Transaction& transaction) {
          // Read again, since it may have been started afresh.
          for (const Backfill& current : load_backfills(transaction.database())) {
            if (current.destination == lane.id()) advance(transaction, lane.destination(), current);
          }
        },
        {.adds_data = true, .weight = step_records_max});
  }
  return true;
}

}  // namespace outboxd
