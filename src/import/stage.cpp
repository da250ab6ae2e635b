#include "import/stage.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "store/records.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

/// A group is one turn of the writer, so these bound how long an import keeps another write waiting.
constexpr std::size_t group_rows_max = 128;
constexpr std::size_t group_bytes_max = 128 * kib;

/// Covers what the scratch database has cached, and what is added between two looks at the disk.
constexpr std::int64_t unwritten_bytes_max = 6 * mib;
constexpr std::int64_t bytes_between_looks = 256 * kib;
/// About what a stored row costs besides its record and id, which it holds twice: the event's envelope, mostly.
constexpr std::int64_t stored_overhead_bytes = 340;

std::int64_t bytes_of(std::string_view id, std::string_view record) { return 2 * std::ssize(id) + std::ssize(record); }

/// Once as the record, and once in its event.
std::int64_t stored_bytes(std::int64_t rows, std::int64_t bytes) { return 2 * bytes + rows * stored_overhead_bytes; }

Problem does_not_fit(const std::string& reason) {
  return {code::disk_full, fmt::format("The import does not fit on the disk: {}. Nothing was written", reason),
          "Free some space, or import the file in parts."};
}

}  // namespace

Stage::Stage(Store& store) : store_(store) {
  if (const auto refusal = store.disk().below_floor()) throw Problem(*refusal);
  std::string path = store.folder().path + "/import-XXXXXX";
  if (!Descriptor(mkostemp(path.data(), O_CLOEXEC))) throw storage_problem("make a scratch file", errno);
  {
    const std::unique_ptr<const char, int (*)(const char*)> name(path.c_str(), unlink);
    database_ = std::make_unique<Database>(path, Database::Access::read_write);
  }
  // One transaction that is never committed: pages reach the file only when they leave the cache.
  database_->script(
      "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -4096; BEGIN;"
      "CREATE TABLE staged (position INTEGER PRIMARY KEY, line INTEGER, id TEXT UNIQUE, record TEXT)");
}

Stage::~Stage() = default;

std::optional<std::int64_t> Stage::add(std::int64_t line, std::string_view id, JsonView record) {
  if (database_->run("INSERT OR IGNORE INTO staged VALUES (?, ?, ?, ?)", rows_ + 1, line, id, record.text()) == 0) {
    return database_->integer("SELECT line FROM staged WHERE id = ?", id);
  }
  ++rows_;
  bytes_ += bytes_of(id, record.text());
  if (bytes_ - bytes_at_last_look_ >= bytes_between_looks) {
    bytes_at_last_look_ = bytes_;
    if (room() < std::min(2 * bytes_, unwritten_bytes_max)) {
      throw does_not_fit(fmt::format("at line {}, checking it has used the room above disk.floor", line));
    }
  }
  return std::nullopt;
}

void Stage::check_room(const std::string& collection) {
  if (stored_bytes(rows_, bytes_) <= room()) return;
  // Rows that are stored already need no room, so an interrupted import can still be finished.
  std::int64_t needed = 0;
  for (std::int64_t done = 0; done < rows_;) {
    const auto database = store_.readers().for_api();
    for (const StagedRow& row : group_after(done)) {
      ++done;
      const auto stored = find_record(*database, {collection, row.id});
      if (!stored || stored->data != row.record) needed += stored_bytes(1, bytes_of(row.id, row.record.text()));
    }
  }
  if (const std::int64_t free = room(); needed > free) {
    throw does_not_fit(fmt::format("its records and events need about {}, and {} is free above disk.floor",
                                   format_size(needed), format_size(free)));
  }
}

std::vector<StagedRow> Stage::group_after(std::int64_t done) {
  std::vector<StagedRow> group;
  std::size_t bytes = 0;
  Rows rows = database_->query("SELECT id, record FROM staged WHERE position > ? ORDER BY position", done);
  while (group.size() < group_rows_max && bytes < group_bytes_max && rows.next()) {
    group.push_back({rows.string(0), JsonText::trusted(rows.string(1))});
    bytes += group.back().record.text().size();
  }
  return group;
}

std::int64_t Stage::room() const {
  return std::max<std::int64_t>(0, store_.disk().free_bytes() - store_.disk().floor_bytes());
}

}  // namespace outboxd
