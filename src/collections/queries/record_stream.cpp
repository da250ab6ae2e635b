#include "collections/queries/record_stream.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "collections/queries/walk.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

using Take = std::function<void(const std::vector<Record>&)>;

constexpr std::size_t batch_records_max = 256;
constexpr std::size_t batch_bytes_max = 256 * kib;
/// Half the scratch database's cache: up to here, nothing reaches the disk.
constexpr std::size_t unwritten_bytes_max = 2 * mib;

void stream_by_id(Store& store, const RecordQuery& query, const Take& take) {
  Walk walk(query, {.backward = query.descending});
  for (bool more = true; more;) {
    std::vector<Record> batch;
    more = walk.take_turn(*store.readers().for_api(), [&](Record& record) {
      batch.push_back(std::move(record));
      return true;
    });
    take(batch);
  }
}

/// Its file has no name, so its space comes back however the process ends.
std::unique_ptr<Database> open_scratch(const DataFolder& folder) {
  std::string path = folder.path + "/sort-XXXXXX";
  if (!Descriptor(mkostemp(path.data(), O_CLOEXEC))) throw storage_problem("make a scratch file", errno);
  const std::unique_ptr<const char, int (*)(const char*)> name(path.c_str(), unlink);
  return std::make_unique<Database>(path, Database::Access::read_write);
}

void stream_sorted(Store& store, const RecordQuery& query, const Take& take) {
  const auto scratch = open_scratch(store.folder());
  scratch->script(
      "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -4096; BEGIN;"
      "CREATE TABLE sorted (key BLOB PRIMARY KEY, id TEXT) WITHOUT ROWID");
  const SortTerms order = query.order();
  std::size_t noted_bytes = 0;
  stream_by_id(store, query, [&](const std::vector<Record>& batch) {
    for (const Record& record : batch) {
      const std::string key = joined_key(order, RecordView::of(record));
      scratch->run("INSERT INTO sorted VALUES (?, ?)", Blob{key}, record.id);
      noted_bytes += key.size() + record.id.size();
    }
    if (const auto refusal = noted_bytes > unwritten_bytes_max ? store.disk().make_room() : std::nullopt) {
      throw Problem(*refusal);
    }
    take({});
  });

  Rows ids = scratch->query("SELECT id FROM sorted ORDER BY key");
  for (bool more = true; more;) {
    std::vector<Record> batch;
    auto database = store.readers().for_api();
    database->run("BEGIN");
    for (std::size_t read = 0, bytes = 0; read < batch_records_max && bytes < batch_bytes_max; ++read) {
      more = ids.next();
      if (!more) break;
      auto record = find_sound_record(*database, {query.collection, ids.string(0)});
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
