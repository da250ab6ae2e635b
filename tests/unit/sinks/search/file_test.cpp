// How the built-in index keeps its file: through changes, rebuilds, damage and a full disk.
#include <sqlite3.h>

#include <filesystem>
#include <fstream>

#include "sinks/search/documents.hpp"
#include "sinks/search/file.hpp"
#include "sinks/search/ranking.hpp"
#include "sinks/search/reindex.hpp"
#include "sqlite/database.hpp"
#include "support/index_rig.hpp"

namespace outboxd::test {
namespace {

std::vector<Delivery> wordy_batch(int documents) {
  std::vector<Delivery> batch;
  for (int each = 0; each < documents; ++each) {
    std::string text;
    for (int word = 0; word < 100; ++word) text += " w" + std::to_string(each * 100 + word);
    batch.push_back(change(std::to_string(each), 100, R"({"text":"bulk)" + text + "\"}"));
  }
  return batch;
}

}  // namespace

TEST_CASE("index: words of another version answer, and follow changes, until they are rebuilt") {
  TempFolder folder;
  const std::string path = folder.path() + "/search.db";
  std::optional<SearchFile> file(std::in_place, path, "", "ours");
  const auto in_transaction = [&](const std::function<void(Database&)>& work) {
    file->write([&](Database& database) {
      database.run("BEGIN");
      work(database);
      database.run("COMMIT");
    });
  };
  const auto store = [&](const std::vector<Delivery>& batch) {
    in_transaction([&](Database& database) { store_documents(database, DestinationId{1}, batch); });
  };
  const auto step = [&] {
    bool went_on = false;
    in_transaction([&](Database& database) { went_on = continue_reindexing(database); });
    return went_on;
  };
  const auto find = [&](const std::string& text) {
    Ids ids;
    file->read([&](Database& database) {
      const SearchQuery query{.text = text, .collection = "things", .limit = 10'000};
      for (const SearchHit& hit : find_hits(database, DestinationId{1}, query, {})) ids.push_back(hit.key.id);
    });
    std::ranges::sort(ids);
    return ids;
  };
  const auto reopen_as_another_version = [&] {
    file->write([](Database& database) { database.run("UPDATE origin SET format = 1"); });
    file.emplace(path, "", "ours");
  };

  std::vector<Delivery> batch;
  for (int each = 1000; each < 6000; ++each) batch.push_back(change(std::to_string(each), 1, R"({"v":"old crate"})"));
  store(batch);
  reopen_as_another_version();
  CHECK(find("old cra").size() == 5000);
  REQUIRE(step());
  // Two that are rebuilt already, and the last two, which are not.
  const std::string changed = R"({"v":"new crate"})";
  store({change("1000", 2, changed), change("1001", 2), change("5998", 2, changed), change("5999", 2)});
  store({change("added", 2, changed)});

  SECTION("across a restart") { file.emplace(path, "", "ours"); }
  SECTION("across yet another version") { reopen_as_another_version(); }
  int steps = 0;
  do {
    CHECK(find("new") == Ids{"1000", "5998", "added"});
    CHECK(find("old").size() == 4996);
  } while (step() && ++steps < 10);
  CHECK((steps > 0 && steps < 10));
  store({change("1000", 3), change("5998", 3), change("added", 3)});
  file->read([](Database& database) { CHECK(database.integer("SELECT count(*) FROM words('new')") == 0); });
}

TEST_CASE_METHOD(IndexRig, "index: replaced and removed documents leave no words behind") {
  send({change("a", 1, R"({"v":"old"})"), change("b", 2, R"({"v":"old"})"), change("c", 3, R"({"v":"same"})")});
  send({change("c", 4, R"({"w":"same"})"), change("b", 5), change("a", 6, R"({"v":"new"})"), change("never", 7)});
  put("d", "{}");
  CHECK(find("old").empty());
  CHECK(find("new") == Ids{"a"});
  CHECK(versions() == Versions{{"a", 6}, {"c", 4}, {"d", 1}});
}

TEST_CASE_METHOD(IndexRig, "index: destinations share the file and nothing else") {
  send(wordy_batch(1200), 0);
  put("kept", R"({"v":"bulk"})", 1);
  CHECK(versions(0).size() == 1200);
  CHECK(find("bulk", 1) == Ids{"kept"});

  // The writer sweeps once after each of these.
  sinks[0]->forget();
  for (int round = 0; round < 8; ++round) put("kept", R"({"v":"bulk"})", 1);
  CHECK(versions(0).empty());
  CHECK(find("bulk", 1) == Ids{"kept"});
}

TEST_CASE_METHOD(IndexRig, "index: a new destination is not suspect and makes no file") {
  CHECK_FALSE(index().is_suspect());
  CHECK_FALSE(path_exists(path));
  put("a", "{}");
  start();
  CHECK_FALSE(index(0).is_suspect());
  CHECK_FALSE(index(1).is_suspect());
}

TEST_CASE_METHOD(IndexRig, "index: a file that lost documents stays suspect until that is cleared") {
  put("a", "{}");
  stop();
  std::filesystem::copy(path, path + ".old");
  start();
  put("b", "{}");
  std::string lineage = "ours";

  SECTION("deleted while in use") { remove_path(path); }
  SECTION("from another lineage") { start(lineage = "theirs"); }
  SECTION("behind") {
    stop();
    std::filesystem::rename(path + ".old", path);
    start();
  }
  SECTION("not a database") {
    stop();
    std::ofstream(path) << repeated("rubbish ", 1000);
    start();
  }
  SECTION("another program's database") {
    stop();
    remove_path(path);
    Database(path, Database::Access::read_write).script("CREATE TABLE origin(other)");
    start();
  }
  SECTION("damaged where only a search looks") {
    stop();
    Database(path, Database::Access::read_write).script("DELETE FROM words_docsize");
    start();
    CHECK(problem_code([&] { find("a"); }) == "index_unavailable");
  }

  for (const char* id : {"c", "d", "e"}) put(id, "{}");
  CHECK_FALSE(versions().contains("b"));
  CHECK(index().is_suspect());
  start(lineage);
  CHECK(index().is_suspect());
  index().clear_suspicion();
  put("b", "{}");
  CHECK_FALSE(index().is_suspect());
}

TEST_CASE_METHOD(IndexRig, "index: the timeout ends a long write, and nothing of it stays") {
  put("a", "{}");
  start("ours", 1ms);
  CHECK(send(wordy_batch(2000)).verdict == Verdict::unavailable);
  CHECK(versions() == Versions{{"a", 1}});
  start();
  CHECK(send(wordy_batch(2000)).verdict == Verdict::delivered);
  CHECK_FALSE(index().is_suspect());
}

TEST_CASE_METHOD(IndexRig, "index: a full or read-only disk is no record's fault, and passes") {
  static sqlite3* writer = nullptr;
  const auto remember = reinterpret_cast<void (*)()>(+[](sqlite3* opened, char**, const void*) {
    if (sqlite3_db_readonly(opened, "main") == 0) writer = opened;
    return SQLITE_OK;
  });
  prepare_sqlite();
  sqlite3_auto_extension(remember);
  put("a", "{}");
  sqlite3_cancel_auto_extension(remember);
  const auto set_pragma = [&](const std::string& pragma) {
    std::promise<void> set;
    // A callback runs on the writer's thread, which alone may use the connection now.
    sinks[0]->test({}, [&](const auto& /*outcomes*/) {
      sqlite3_exec(writer, ("PRAGMA " + pragma).c_str(), nullptr, nullptr, nullptr);
      set.set_value();
    });
    set.get_future().wait();
  };

  set_pragma("max_page_count = 20");
  const Outcome outcome = send(wordy_batch(200));
  CHECK(outcome.verdict == Verdict::unreachable);
  CHECK(outcome.error == "The disk is full");
  CHECK(find("a") == Ids{"a"});
  set_pragma("max_page_count = 100000");
  set_pragma("query_only = 1");
  CHECK(send(wordy_batch(1)).verdict == Verdict::unreachable);
  set_pragma("query_only = 0");
  CHECK(send(wordy_batch(200)).verdict == Verdict::delivered);
  CHECK_FALSE(index().is_suspect());
}

}  // namespace outboxd::test
