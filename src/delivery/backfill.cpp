#include "delivery/backfill.hpp"

#include "delivery/lane/payloads.hpp"
#include "delivery/mirror_feed.hpp"
#include "delivery/progress_saver.hpp"
#include "delivery/view.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr std::size_t step_records_max = 500;
constexpr std::size_t step_bytes_max = MirrorFeed::bytes_max;
constexpr int step_fed_batches_max = 10;

/// Says which records are left out for being past the backfill's `through`. A mirror is owed every later change anyway.
/// Another kind's filter may pass a change by, so it is spared only the records that were made since.
class Latecomers {
 public:
  Latecomers(Database& database, const Destination& destination, Seq through)
      : through_(through), is_for_mirror_(destination.traits().is_mirror) {
    if (const auto last = through == seq_max ? std::nullopt : find_entry(database, through))
      counted_at_ = last->timestamp;
  }

  bool has(const Record& record) const {
    return record.seq > through_ && (is_for_mirror_ || record.created_at == record.updated_at ||
                                     (counted_at_ && record.created_at > *counted_at_));
  }

 private:
  Seq through_;
  bool is_for_mirror_;
  std::optional<WallTime> counted_at_;
};

/// Moves the backfill past a bounded number of records, and visits those that are to be sent. True if more are left.
bool pass_records(Database& database, const Destination& destination, Backfill& backfill, std::size_t records_max,
                  const std::function<void(Record&)>& visit) {
  const Filter& filter = destination.filter;
  const Latecomers latecomers(database, destination, backfill.through);
  std::size_t records = 0;
  std::size_t bytes = 0;
  const auto has_room = [&] { return records < records_max && bytes < step_bytes_max; };
  for (const Collection& collection : list_collections(database)) {
    if (collection.name < backfill.position.collection || !filter.takes_collection(collection.name)) continue;
    if (collection.name != backfill.position.collection) backfill.position = {collection.name, ""};
    scan_records(database, {.collection = collection.name, .after = backfill.position.id}, [&](Record record) {
      backfill.position.id = record.id;
      bytes += record.data.text().size();
      if (!latecomers.has(record) && filter.takes_record(collection.name, record.data.view())) visit(record);
      backfill.total = std::max(backfill.total, ++backfill.done);
      ++records;
      return has_room();
    });
    if (!has_room()) return true;
  }
  return false;
}

void advance(Transaction& transaction, const Destination& destination, Backfill backfill) {
  Database& database = transaction.database();
  const bool more = pass_records(database, destination, backfill, step_records_max, [&](const Record& record) {
    Payloads::of(destination).append_snapshot(transaction, destination.id, backfill.position, record.data.view());
  });
  more ? save_backfill(database, backfill) : delete_backfill(database, destination.id);
}

/// False, having moved the backfill nowhere, if the mirror did not take it all.
bool feed(Store& store, Dispatcher& dispatcher, ProgressSaver& saver, const LaneState& lane, const Backfill& before) {
  Backfill backfill = before;
  bool more = true;
  const auto read = [&](std::vector<Delivery>& batch) {
    const auto add = [&](Record& record) {
      batch.push_back({.document = Document{backfill.position, record.seq, std::move(record.data)}});
    };
    more = pass_records(*store.readers().for_worker(), lane.destination(), backfill, MirrorFeed::documents_max, add);
  };
  MirrorFeed feed(store, dispatcher, lane.target);
  for (int batches = 0; more && batches < step_fed_batches_max; ++batches) {
    if (!feed.send(read)) return false;
  }
  if (!feed.finish()) return false;
  // With the sink's notes, by which a mirror that loses these records is found out.
  saver.save([&](Transaction& transaction) {
    Database& database = transaction.database();
    for (const Backfill& current : load_backfills(database)) {
      // Unless it was started afresh meanwhile.
      if (current.destination != lane.id() || current.done != before.done || current.through != before.through)
        continue;
      more ? save_backfill(database, backfill) : delete_backfill(database, lane.id());
    }
  });
  return true;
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
  while (pass_records(*store.readers().for_api(), destination, rehearsal, step_records_max,
                      [&](const Record& /*record*/) { ++matching; })) {
    if (stopping) throw Problem(code::overloaded, "The server is stopping");
  }
  return {rehearsal.done, matching};
}

bool step_backfills(Store& store, Dispatcher& dispatcher, ProgressSaver& saver) {
  const auto backfills = load_backfills(*store.readers().for_worker());
  // A backfill can wait, and must not be what fills the disk.
  if (backfills.empty() || store.disk().is_tight()) return false;
  for (const LaneState& lane : DeliveryView(dispatcher).state().lanes) {
    const auto backfill = std::ranges::find(backfills, lane.id(), &Backfill::destination);
    if (backfill == backfills.end()) continue;
    if (MirrorFeed::suits(lane) && feed(store, dispatcher, saver, lane, *backfill)) continue;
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
