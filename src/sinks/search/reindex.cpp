#include "sinks/search/reindex.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "sinks/search/tokens.hpp"

namespace outboxd {
namespace {

/// More than a batch holds, so that a reindexing ends however busy the box is.
constexpr std::int64_t documents_at_once = 4000;
constexpr std::size_t bytes_at_once = 4 * mib;
constexpr std::int64_t shrunk_file_bytes_min = 2 * mib;
/// VACUUM builds the new file in memory.
constexpr std::int64_t shrunk_documents_bytes_max = 2 * mib;
constexpr std::int64_t document_overhead_bytes = 100;

// `words` keeps no text of its own. Merging eight segments at a time, not four, rewrites each word less often.
constexpr const char* word_tables = R"(
  CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = outboxd);
  INSERT INTO words(words, rank) VALUES('automerge', 8), ('crisismerge', 24);
  CREATE VIRTUAL TABLE IF NOT EXISTS tokens USING fts5vocab(words, instance);
)";

}  // namespace

std::optional<Reindexing> find_reindexing(Database& database) {
  Rows row = database.query("SELECT done, last_number FROM rebuild");
  return row.next() ? std::optional(Reindexing{row.integer(0), row.integer(1)}) : std::nullopt;
}

void make_word_tables(Database& database) {
  database.script("CREATE TABLE IF NOT EXISTS rebuild(done INTEGER NOT NULL, last_number INTEGER NOT NULL)");
  if (is_reindexing(database)) {
    database.script("DROP TABLE words; UPDATE rebuild SET done = 0");
  } else if (database.integer("SELECT 1 FROM sqlite_schema WHERE name = 'words'")) {
    database.script(R"(ALTER TABLE words RENAME TO old_words;
                       INSERT INTO rebuild SELECT 0, coalesce(max(number), 0) FROM documents)");
  }
  database.script(word_tables);
}

bool continue_reindexing(Database& database) {
  const auto reindex = find_reindexing(database);
  if (!reindex) return false;
  std::int64_t done = reindex->done;
  bool is_finished = true;
  std::size_t bytes = 0;
  std::int64_t documents = 0;
  for (Rows rows = database.query("SELECT number, text, collection FROM documents WHERE number > ?1 ORDER BY number",
                                  reindex->done);
       is_finished && rows.next();) {
    done = rows.integer(0);
    const std::string text = indexed_text(rows.text(1), rows.text(2));
    database.run("INSERT INTO words(rowid, text) VALUES(?1, ?2)", done, text);
    bytes += text.size();
    is_finished = ++documents < documents_at_once && bytes < bytes_at_once;
  }
  if (is_finished) {
    database.script("DROP TABLE old_words; DELETE FROM rebuild");
  } else {
    database.run("UPDATE rebuild SET done = ?1", done);
  }
  return true;
}

void shrink_if_nearly_empty(Database& database) {
  const std::int64_t pages = database.integer("PRAGMA page_count").value();
  const std::int64_t bytes = pages * database.integer("PRAGMA page_size").value();
  if (bytes < shrunk_file_bytes_min || database.integer("PRAGMA freelist_count") < pages / 8) return;
  std::int64_t room = std::min(shrunk_documents_bytes_max, bytes / 16);
  for (Rows rows = database.query("SELECT text, id FROM documents"); rows.next();) {
    room -= std::ssize(rows.text(0)) + 2 * std::ssize(rows.text(1)) + document_overhead_bytes;
    if (room < 0) return;
  }
  // FTS5 still has the words of those that left.
  database.run("BEGIN");
  make_word_tables(database);
  while (continue_reindexing(database)) {
  }
  database.script("COMMIT; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
}

}  // namespace outboxd
