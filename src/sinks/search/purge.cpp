#include "sinks/search/purge.hpp"

#include <sqlite3.h>

#include <future>

#include "base/log.hpp"
#include "base/problem.hpp"
#include "sinks/search/documents.hpp"
#include "sinks/search/reindex.hpp"
#include "sinks/search/tokens.hpp"
#include "sqlite/file_format/page_layout.hpp"

namespace outboxd {
namespace {

constexpr int merges_at_once = 4;
/// Each whole merge adds levels, and FTS5 before 3.41 takes more than 2000 for damage.
constexpr std::uint64_t levels_max = 1000;

/// Runs `work` among the writer's jobs, and waits for it. Does nothing if there is no file.
void in_turn(SearchFile& file, SearchWriter& writer, const std::function<void(Database&)>& work) {
  const auto task = std::make_shared<std::packaged_task<void()>>([&] {
    if (file.exists()) file.write(work);
  });
  auto ended = task->get_future();
  writer.post([task] { (*task)(); });
  ended.get();
}

/// From FTS5's structure record, where it follows a cookie.
std::uint64_t count_levels(Database& database) {
  Rows row = database.query("SELECT block FROM words_data WHERE id = 10");
  return row.next() ? PageCursor(row.text(0), 4).varint() : 0;
}

/// FTS5 drops the words of deleted documents only in a merge that makes a new top level. False if this one does not,
/// as in an index so small that all its segments lie on the lowest.
bool begin_whole_merge(Database& database) {
  // A lone segment would be left as it is.
  const std::string filler = indexed_text("filler", "filler");
  database.run("INSERT INTO words(rowid, text) VALUES(0, ?1)", filler);
  database.run("INSERT INTO words(words, rowid, text) VALUES('delete', 0, ?1)", filler);
  // Or else three segments on a lower level would stall the merge.
  database.script("INSERT INTO words(words, rank) VALUES('usermerge', 2); COMMIT; BEGIN");
  const std::uint64_t levels = count_levels(database);
  database.run("INSERT INTO words(words, rank) VALUES('merge', -1)");
  return count_levels(database) > levels && levels < levels_max;
}

/// False once nothing is left to merge.
bool merge_some(Database& database) {
  const auto changes = [&] { return database.integer("SELECT total_changes()").value(); };
  for (int merge = 0; merge < merges_at_once; ++merge) {
    const std::int64_t before = changes();
    database.run("INSERT INTO words(words, rank) VALUES('merge', 256)");
    if (changes() - before < 2) return false;
  }
  return true;
}

/// Returns true if the connection was making its own.
bool stop_checkpoints(Database& database) {
  // Taking the hook away gives its argument, which for SQLite's own is the number of pages.
  return sqlite3_wal_hook(database.handle(), nullptr, nullptr) != nullptr;
}

}  // namespace

void remove_erased(SearchFile& file, SearchWriter& writer, const ErasedSubjects& subjects) {
  in_turn(file, writer, [&](Database& database) {
    database.run("BEGIN");
    for (const auto& [subject, notice] : subjects) remove_versions(database, RecordKey::of_subject(subject), notice);
    database.run("COMMIT");
  });
}

SearchPurge::~SearchPurge() {
  if (stage_ != Stage::wiping) return;
  try {
    in_turn(file_, writer_,
            [](Database& database) { sqlite3_wal_autocheckpoint(database.handle(), SearchFile::checkpoint_pages); });
  } catch (const Problem& problem) {
    // A file that cannot be opened gets its settings anew when it can.
    log::warn("search.db: {}", problem.what());
  }
}

WipeStep SearchPurge::step() try {
  WipeStep result = WipeStep::done;
  in_turn(file_, writer_, [&](Database& database) {
    if (stage_ == Stage::wiping) return void(result = wipe(database));
    database.run("BEGIN");
    const Stage following = drop_words(database);
    database.run("COMMIT");
    stage_ = following;
    result = WipeStep::more;
  });
  return result;
} catch (const DamagedPage& problem) {
  log::warn("search.db is damaged. It is made again from the records: {}", problem.what());
  file_.remove_if([](Database& /*database*/) { return true; });
  return WipeStep::done;
}

SearchPurge::Stage SearchPurge::drop_words(Database& database) const {
  if (stage_ == Stage::merging) return merge_some(database) ? stage_ : Stage::wiping;
  if (stage_ == Stage::awaiting_reindexing) {
    if (continue_reindexing(database)) return stage_;
    if (begin_whole_merge(database)) return Stage::merging;
    make_word_tables(database);
  }
  return continue_reindexing(database) ? Stage::reindexing : Stage::wiping;
}

WipeStep SearchPurge::wipe(Database& database) {
  // The wipe must see the log before each checkpoint, so it makes them all. A file that was opened anew has had others.
  if (stop_checkpoints(database)) pages_ = {};
  return pages_.step(database);
}

}  // namespace outboxd
