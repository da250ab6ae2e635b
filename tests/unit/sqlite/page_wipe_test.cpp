#include "sqlite/file_format/page_wipe.hpp"

#include <fmt/core.h>

#include "sqlite/database.hpp"
#include "support/catch.hpp"
#include "support/fakes.hpp"
#include "support/files.hpp"

namespace outboxd::test {
namespace {

/// A table, an index and a table without rowids, whose rows are of all sizes.
class Scribbles {
 public:
  Scribbles(int page_size, bool gives_space_back) {
    database.script(fmt::format(R"(
      PRAGMA page_size = {}; PRAGMA auto_vacuum = {}; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
      PRAGMA secure_delete = OFF; PRAGMA wal_autocheckpoint = 0;
      CREATE TABLE rows (id INTEGER PRIMARY KEY, word TEXT, text TEXT);
      CREATE INDEX by_word ON rows (word);
      CREATE TABLE keys (text TEXT PRIMARY KEY, id INTEGER) WITHOUT ROWID;
      CREATE INDEX by_id ON keys (id);)",
                                page_size, gives_space_back ? 2 : 0));
  }

  void write(int count, std::uint64_t secret_one_in) {
    database.run("BEGIN");
    while (count-- > 0) {
      const auto id = dice_.next() % 6000;
      const std::string word = std::to_string(dice_.next()) + (dice_.next() % secret_one_in == 0 ? "SECRET" : "public");
      const std::string text = repeated(word, 1 + static_cast<int>(dice_.next() % (dice_.next() % 4 == 0 ? 400 : 10)));
      database.run("DELETE FROM keys WHERE id = ?", id);
      database.run("REPLACE INTO rows VALUES (?, ?, ?)", id, word, text);
      if (id % 3 == 0) database.run("INSERT INTO keys VALUES (?, ?)", text, id);
    }
    database.run("COMMIT");
  }

  std::size_t digest() {
    std::size_t sum = 0;
    for (Rows rows = database.query("SELECT id || text FROM rows UNION ALL SELECT id || text FROM keys");
         rows.next();) {
      sum += std::hash<std::string_view>()(rows.text(0));
    }
    return sum;
  }

  TempFolder folder;
  std::string path = folder.path() + "/scribbles.db";
  Database database{path, Database::Access::read_write};

 private:
  SeededRandom dice_;
};

}  // namespace

TEST_CASE("page wipe: nothing deleted is left and nothing else changes, while pages are written and moved") {
  Scribbles scribbles(GENERATE(1024, 4096), GENERATE(false, true));
  Database& database = scribbles.database;
  scribbles.write(9000, 3);
  database.script("DELETE FROM rows WHERE word LIKE '%SECRET'; DELETE FROM keys WHERE text LIKE '%SECRET'");

  PageWipe wipe;
  int steps = 0;
  for (WipeStep step = WipeStep::more; step != WipeStep::done; ++steps) {
    scribbles.write(100, UINT64_MAX);
    database.run("PRAGMA incremental_vacuum(300)");
    wipe.note_log(database);
    database.script("PRAGMA wal_checkpoint(RESTART)");
    scribbles.write(100, UINT64_MAX);
    const std::size_t before = scribbles.digest();
    step = wipe.step(database);
    database.script("PRAGMA shrink_memory");
    REQUIRE(scribbles.digest() == before);
  }
  CHECK(steps > 1);
  CHECK(files_holding(scribbles.folder.path(), "SECRET").empty());
  CHECK(database.integer("SELECT integrity_check = 'ok' FROM pragma_integrity_check") == 1);
}

TEST_CASE("page wipe: it waits for a reader of an old snapshot, and writes no cached page back") {
  Scribbles scribbles(4096, true);
  scribbles.write(50, 2);
  Database reader(scribbles.path, Database::Access::read_only);
  reader.run("BEGIN");
  const auto count_secrets = [&] { return reader.integer("SELECT count(*) FROM rows WHERE text LIKE '%SECRET'"); };
  const auto secrets = count_secrets();
  scribbles.database.script(
      "PRAGMA busy_timeout = 0; DELETE FROM rows WHERE word LIKE '%SECRET'; DELETE FROM keys WHERE text LIKE "
      "'%SECRET'");

  PageWipe wipe;
  REQUIRE(wipe.step(scribbles.database) == WipeStep::blocked);
  reader.script("PRAGMA shrink_memory");
  REQUIRE(count_secrets() == secrets);
  reader.run("COMMIT");
  REQUIRE(wipe.step(scribbles.database) == WipeStep::done);
  scribbles.write(20, UINT64_MAX);
  CHECK(files_holding(scribbles.folder.path(), "SECRET").empty());
}

TEST_CASE("page wipe: a page whose header is damaged is left alone") {
  Scribbles scribbles(4096, true);
  scribbles.database.script(
      "INSERT INTO rows VALUES (1, '', 'first'), (2, '', 'second'); PRAGMA wal_checkpoint(TRUNCATE)");
  const auto root = scribbles.database.integer("SELECT rootpage FROM sqlite_schema WHERE name = 'rows'").value();
  // Its count of cells, and then where its content starts.
  std::fstream(scribbles.path).seekp((root - 1) * 4096 + GENERATE(4, 6)).put(GENERATE('\x01', '\xFF'));
  CHECK_THROWS_AS(PageWipe().step(scribbles.database), DamagedPage);
  CHECK(files_holding(scribbles.folder.path(), "second").size() == 1);
}

}  // namespace outboxd::test
