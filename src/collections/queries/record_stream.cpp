#include "collections/queries/record_stream.hpp"

#include <atomic>

#include "collections/queries/batch_reader.hpp"
#include "collections/queries/sorter.hpp"
#include "collections/queries/walk.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

using Take = std::function<void(const std::vector<Record>&)>;

constexpr std::size_t batch_records_max = 256;
constexpr std::size_t batch_bytes_max = 256 * kib;
/// A stream that is longer is worth a second thread.
constexpr int short_batches_max = 8;

/// Null while another stream has it, which bounds the memory and the cores that streams take.
std::shared_ptr<void> take_right_to_read_ahead() {
  static std::atomic<bool> is_taken = false;
  if (is_taken.exchange(true)) return nullptr;
  return {&is_taken, [](std::atomic<bool>* flag) { *flag = false; }};
}

/// False once there is nothing left.
bool read_batch(Store& store, Walk& walk, std::vector<Record>& batch) {
  return walk.take_turn(*store.readers().for_api(), [&](Record& record) {
    batch.push_back(std::move(record));
    return true;
  });
}

bool take_batch(Store& store, Walk& walk, const Take& take) {
  std::vector<Record> batch;
  const bool more = read_batch(store, walk, batch);
  take(batch);
  return more;
}

/// Ids may lead all over the table, so that reading is three quarters of an export's work. The taker's thread does its
/// share of it.
void stream_on_two_threads(Store& store, const RecordQuery& query, Walk& walk, const Take& take) {
  BatchReader reader([&, batches = 0](BatchReader::Batch& batch) mutable {
    const bool more = read_batch(store, walk, batch.records);
    if (more && ++batches % 2 == 0) batch.unread = walk.split_off(*store.readers().for_api());
    return more;
  });
  while (const auto batch = reader.next()) {
    take(batch->records);
    if (!batch->unread) continue;
    for (Walk own(query, *batch->unread); take_batch(store, own, take);) {
    }
  }
}

void stream_by_id(Store& store, const RecordQuery& query, const Take& take) {
  Walk walk(query, plan_by_id(query));
  for (int batches = 1; take_batch(store, walk, take); ++batches) {
    const auto right = batches >= short_batches_max ? take_right_to_read_ahead() : nullptr;
    if (right) return stream_on_two_threads(store, query, walk, take);
  }
}

void stream_sorted(Store& store, const RecordQuery& query, const Take& take) {
  Sorter sorter(store);
  const SortTerms order = query.order();
  stream_by_id(store, query, [&](const std::vector<Record>& batch) {
    for (const Record& record : batch) sorter.add({joined_key(order, RecordView::of(record)), record.id});
    take({});
  });

  for (bool more = true; more;) {
    std::vector<Record> batch;
    auto database = store.readers().for_api();
    database->run("BEGIN");
    for (std::size_t read = 0, bytes = 0; read < batch_records_max && bytes < batch_bytes_max; ++read) {
      const auto item = sorter.next();
      more = item.has_value();
      if (!item) break;
      auto record = find_sound_record(*database, {query.collection, std::string(item->id)});
      bytes += record ? record->data.text().size() : 0;
      if (record && query.takes(*record)) batch.push_back(std::move(*record));
    }
    database.reset();
    take(batch);
  }
}

}  // namespace

void stream_records(Store& store, const RecordQuery& query, const Take& take) {
  query.sort.empty() ? stream_by_id(store, query, take) : stream_sorted(store, query, take);
}

}  // namespace outboxd
