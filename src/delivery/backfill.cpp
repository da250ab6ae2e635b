#include "delivery/backfill.hpp"

#include "delivery/lane/payloads.hpp"
#include "delivery/view.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr std::size_t step_records_max = 500;
constexpr std::size_t step_bytes_max = 2 * mib;

/// Moves the backfill past a bounded number of records, and visits those that are to be sent. True if more are left.
bool pass_records(Database& database, const Filter& filter, Backfill& backfill,
                  const std::function<void(const Record&)>& visit) {
  std::size_t records = 0;
  std::size_t bytes = 0;
  const auto has_room = [&] { return records < step_records_max && bytes < step_bytes_max; };
  for (const Collection& collection : list_collections(database)) {
    if (collection.name < backfill.position.collection || !filter.takes_collection(collection.name)) continue;
    if (collection.name != backfill.position.collection) backfill.position = {collection.name, ""};
    scan_records(database, {.collection = collection.name, .after = backfill.position.id}, [&](const Record& record) {
      backfill.position.id = record.id;
      if (record.seq <= backfill.through && filter.takes_record(collection.name, record.data.view())) visit(record);
      backfill.total = std::max(backfill.total, ++backfill.done);
      ++records;
      bytes += record.data.text().size();
      return has_room();
    });
    if (!has_room()) return true;
  }
  return false;
}

void advance(Transaction& transaction, const Destination& destination, Backfill backfill) {
  Database& database = transaction.database();
  const bool more = pass_records(database, destination.filter, backfill, [&](const Record& record) {
    Payloads::of(destination).append_snapshot(transaction, destination.id, backfill.position, record.data.view());
  });
  more ? save_backfill(database, backfill) : delete_backfill(database, destination.id);
}

}  // namespace

std::int64_t begin_backfill(Transaction& transaction, const Destination& destination, Seq through) {
  Backfill backfill{.destination = destination.id, .through = through};
  for (const Collection& collection : list_collections(transaction.database())) {
    if (destination.filter.takes_collection(collection.name)) backfill.total += collection.records;
  }
  if (backfill.total > 0) save_backfill(transaction.database(), backfill);
  return backfill.total;
}

BackfillCount count_backfill(Store& store, const Destination& destination, Seq through,
                             const std::atomic<bool>& stopping) {
  Backfill rehearsal{.through = through};
  std::int64_t matching = 0;
  while (pass_records(*store.readers().for_api(), destination.filter, rehearsal,
                      [&](const Record& /*record*/) { ++matching; })) {
    if (stopping) throw Problem(code::overloaded, "The server is stopping");
  }
  return {rehearsal.done, matching};
}

bool step_backfills(Store& store, const DeliveryView& deliveries) {
  const auto backfills = load_backfills(*store.readers().for_worker());
  // A backfill can wait, and must not be what fills the disk.
  if (backfills.empty() || store.disk().is_tight()) return false;
  for (const LaneState& lane : deliveries.state().lanes) {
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
