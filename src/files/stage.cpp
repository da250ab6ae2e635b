#include "files/stage.hpp"

#include <fmt/core.h>

#include "files/scratch.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr std::size_t rows_compared_at_once = 128;

/// About what a stored row costs besides its record and id, which it holds twice: the event's envelope, mostly.
constexpr std::int64_t stored_overhead_bytes = 340;

std::int64_t bytes_of(std::string_view id, std::string_view record) { return 2 * std::ssize(id) + std::ssize(record); }

/// Once as the record, and once in its event.
std::int64_t stored_bytes(std::int64_t rows, std::int64_t bytes) { return 2 * bytes + rows * stored_overhead_bytes; }

}  // namespace

Stage::Stage(Store& store, Scratch& scratch, std::string collection)
    : store_(store), scratch_(scratch), collection_(std::move(collection)) {
  scratch.database().script(
      "CREATE TABLE staged (position INTEGER PRIMARY KEY, line INTEGER, id TEXT UNIQUE, record TEXT);"
      "CREATE TABLE repeats (id TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID");
}

std::optional<std::int64_t> Stage::add(std::int64_t line, std::string_view id, JsonView record) {
  Database& database = scratch_.database();
  if (database.run("INSERT OR IGNORE INTO staged VALUES (?, ?, ?, ?)", rows_ + 1, line, id, record.text()) == 0) {
    return line_of(id);
  }
  ++rows_;
  bytes_ += bytes_of(id, record.text());
  scratch_.count(line, bytes_of(id, record.text()));
  return std::nullopt;
}

std::optional<std::int64_t> Stage::line_of(std::string_view id) {
  return scratch_.database().integer("SELECT line FROM staged WHERE id = ?", id);
}

std::string Stage::id_apart(const std::string& id) {
  if (!line_of(id)) return id;
  Database& database = scratch_.database();
  const std::int64_t times = database.integer("SELECT times FROM repeats WHERE id = ?", id).value_or(1) + 1;
  database.run("REPLACE INTO repeats VALUES (?, ?)", id, times);
  return fmt::format("{}-{}", id, times);
}

void Stage::check_room() {
  if (stored_bytes(rows_, bytes_) <= scratch_.room()) return;
  // Rows that are stored already need no room, so an interrupted import can still be finished.
  const std::int64_t needed = changes().bytes;
  if (!scratch_.make_room_for(needed)) {
    throw import_does_not_fit(fmt::format("its records and events need about {}, and {} is free above disk.floor",
                                          format_size(needed), format_size(scratch_.room())));
  }
}

Stage::Changes Stage::changes() {
  Changes changes;
  for (std::int64_t done = 0; done < rows_;) {
    const auto database = store_.readers().for_api();
    for (const StagedRow& row : group_after(done, rows_compared_at_once)) {
      ++done;
      const auto stored = find_sound_record(*database, {collection_, row.id});
      if (stored && stored->data == row.record) continue;
      ++changes.rows;
      changes.bytes += stored_bytes(1, bytes_of(row.id, row.record.text()));
    }
  }
  return changes;
}

std::vector<StagedRow> Stage::group_after(std::int64_t done, std::size_t rows_max) {
  std::vector<StagedRow> group;
  std::size_t bytes = 0;
  Rows rows = scratch_.database().query("SELECT id, record FROM staged WHERE position > ? ORDER BY position", done);
  while (group.size() < rows_max && bytes < rows_max * kib && rows.next()) {
    group.push_back({rows.string(0), JsonText::trusted(rows.string(1))});
    bytes += group.back().record.text().size();
  }
  return group;
}

}  // namespace outboxd
