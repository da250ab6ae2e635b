#include "files/stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/units.hpp"
#include "files/scratch.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t first_removal = -(std::int64_t{1} << 40);

}  // namespace

Stage::Stage(Scratch& scratch) : scratch_(scratch) {
  scratch.database().script(
      "CREATE TABLE staged (position INTEGER PRIMARY KEY, id TEXT, data TEXT, line INTEGER, seq INTEGER);"
      "CREATE TABLE repeats (id TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID");
}

void Stage::index_ids() { scratch_.database().script("CREATE UNIQUE INDEX IF NOT EXISTS staged_ids ON staged (id)"); }

std::optional<std::int64_t> Stage::add(std::int64_t line, std::string_view id, JsonView data, std::optional<Seq> seq) {
  const std::int64_t position = rows_ + (data.is(JsonType::null) ? first_removal : 0);
  if (scratch_.database().run("INSERT OR IGNORE INTO staged VALUES (?, ?, ?, ?, ?)", position, id, data.text(), line,
                              seq) == 0) {
    return line_of(id);
  }
  ++rows_;
  descents_ += id < last_id_ ? 1 : 0;
  last_id_ = id;
  return std::nullopt;
}

std::optional<std::int64_t> Stage::line_of(std::string_view id) {
  return scratch_.database().integer("SELECT line FROM staged WHERE id = ?", id);
}

std::optional<std::int64_t> Stage::line_of(Seq seq) {
  Database& database = scratch_.database();
  if (!std::exchange(has_seq_index_, true)) database.script("CREATE INDEX staged_seqs ON staged (seq) WHERE line > 0");
  return database.integer("SELECT line FROM staged WHERE seq = ? AND line > 0", number(seq));
}

std::string Stage::id_apart(const std::string& id) {
  if (!line_of(id)) return id;
  Database& database = scratch_.database();
  const std::int64_t times = database.integer("SELECT times FROM repeats WHERE id = ?", id).value_or(1) + 1;
  database.run("REPLACE INTO repeats VALUES (?, ?)", id, times);
  return fmt::format("{}-{}", id, times);
}

bool Stage::is_scattered() const { return std::min(descents_, rows_ - descents_) > rows_ / 4; }

void Stage::rewind(Order order) {
  reading_.reset();
  reading_.emplace(scratch_.database().query(order == Order::by_id
                                                 ? "SELECT id, data, line, seq FROM staged ORDER BY id"
                                                 : "SELECT id, data, line, seq FROM staged ORDER BY position"));
}

std::vector<StagedRow> Stage::take(std::size_t rows_max) {
  std::vector<StagedRow> group;
  for (std::size_t bytes = 0; reading_ && group.size() < rows_max && bytes < rows_max * kib;) {
    Rows& row = *reading_;
    if (!row.next()) {
      reading_.reset();
      break;
    }
    group.push_back({row.string(0), JsonText::trusted(row.string(1)), row.integer(2),
                     row.is_null(3) ? std::nullopt : std::optional(Seq{row.integer(3)})});
    bytes += group.back().data.text().size();
  }
  return group;
}

}  // namespace outboxd
