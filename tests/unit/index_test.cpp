#include <sqlite3.h>

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <set>

#include "base/sqlite.hpp"
#include "domain/destination.hpp"
#include "domain/index.hpp"
#include "sinks/index/documents.hpp"
#include "sinks/index/file.hpp"
#include "sinks/index/kind.hpp"
#include "sinks/index/ranking.hpp"
#include "sinks/index/rebuild.hpp"
#include "support/fakes.hpp"

namespace outboxd::test {
namespace {

using Ids = std::vector<std::string>;
using Versions = std::map<std::string, std::int64_t>;

Delivery change(const std::string& id, std::int64_t seq, const std::string& json = {}) {
  return {.document =
              Document{{"things", id}, Seq{seq}, json.empty() ? std::nullopt : std::optional(JsonText::parse(json))}};
}

/// Two destinations on one real file.
struct IndexRig {
  IndexRig() { start(); }

  void stop() {
    sinks.clear();
    kind.reset();
  }

  void start(const std::string& lineage = "ours", Duration timeout = 1min) {
    stop();
    kind = make_index_kind(path);
    for (const auto& own_notes : notes) {
      const Destination destination{.id = DestinationId{std::ssize(sinks) + 1}, .timeout = timeout};
      sinks.push_back(kind->make_sink({destination, clock, random, own_notes, "box", lineage}));
    }
  }

  Index& index(std::size_t which = 0) const { return *sinks.at(which)->index(); }

  Outcome send(std::vector<Delivery> batch, std::size_t which = 0) const {
    const auto promise = std::make_shared<std::promise<Outcome>>();
    sinks.at(which)->send(std::move(batch), [promise](auto outcomes) { promise->set_value(outcomes.at(0)); });
    return promise->get_future().get();
  }

  void put(const std::string& id, const std::string& json, std::size_t which = 0) {
    REQUIRE(send({change(id, ++seq, json)}, which).error.empty());
  }

  Ids find(const std::string& text, std::size_t which = 0) const {
    Ids ids;
    for (const SearchHit& hit : index(which).search({.text = text, .limit = 100})) ids.push_back(hit.key.id);
    return ids;
  }

  std::string snippet(const std::string& text, const std::string& id, const std::string& json) const {
    return index().snippet(text, {.id = id, .data = JsonText::parse(json)});
  }

  /// Follows the positions to the end, and calls `between` after each page.
  Ids page_through(const std::string& text, std::int64_t limit, const std::function<void()>& between) const {
    Ids ids;
    for (SearchQuery query{.text = text, .limit = limit};; between()) {
      const auto hits = index().search(query);
      for (const SearchHit& hit : hits) ids.push_back(hit.key.id);
      if (std::ssize(hits) < limit) return ids;
      query.after = hits.back().position;
    }
  }

  Versions versions(std::size_t which = 0) const {
    Versions found;
    index(which).list_versions(
        [&](const RecordKey& key, Seq version) { return found.emplace(key.id, number(version)).second; });
    return found;
  }

  TempFolder folder;
  std::string path = folder.path() + "/search.db";
  FakeClock time;
  BoxClock clock{time, Instant()};
  SeededRandom random;
  std::vector<std::shared_ptr<Notes>> notes{std::make_shared<Notes>(), std::make_shared<Notes>()};
  std::shared_ptr<const Kind> kind;
  std::vector<std::shared_ptr<Sink>> sinks;
  std::int64_t seq = 0;
};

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

TEST_CASE_METHOD(IndexRig, "index: case and accents are ignored, in any script") {
  const std::vector<std::pair<std::string, std::string>> cases{{"Baden-Württemberg", "wurttemberg"},
                                                               {"Zurich", "ZÜRICH"},
                                                               {"Cafe\u0301s", "cafés"},
                                                               {"Straße", "STRASSE"},
                                                               {"Łódzkie", "lodzkie"},
                                                               {"Trøndelag", "tronde"},
                                                               {"Đắk Lắk", "dak lak"},
                                                               {"İstanbul", "istanbul"},
                                                               {"Ἀ Αθήνας", "ΑΘΗΝΑΣ"},
                                                               {"Орёл", "орел"},
                                                               {"ＡＢＣ１２", "abc12"},
                                                               {"Hawaiʻi", "hawaii"},
                                                               {"東京都の倉庫", "倉庫"},
                                                               {"서울에서", "서울"},
                                                               {"महाराष्ट्र", "महारा"},
                                                               {"新iPhone壳", "iphone"}};
  for (const auto& [stored, typed] : cases) {
    CAPTURE(stored, typed);
    put("0", json_object("name", stored).text());
    CHECK(find(typed) == Ids{"0"});
  }
  put("0", R"({"name":"京都と東"})");
  CHECK(find("東京").empty());
}

TEST_CASE_METHOD(IndexRig, "index: ways of writing one word find each other") {
  const std::vector<std::pair<std::string, std::string>> same{{"ﾕｰｻﾞｰ", "ユーザー"},
                                                              {"ユーサ\u3099ー", "ゆーざー"},
                                                              {"ハ゜ン", "パン"},
                                                              {"\u1109\u1165\u110B\u116E\u11AF", "서울"},
                                                              {"\uF900", "\u8C48"},
                                                              {"㍿", "株式会社"},
                                                              {"葛\U000E0100城", "葛城"},
                                                              {"Vie\u0323\u0302t", "VIỆT"},
                                                              {"oﬃce", "office"},
                                                              {"Donau\u00ADschiff", "Donauschiff"},
                                                              {"𝐁𝐨𝐥𝐝", "bold"},
                                                              {"35 µm", "35 μm"},
                                                              {"2㎡", "2 m2"},
                                                              {"Acme™ nail", "acme tm nail"},
                                                              {"ὁδός", "ΟΔΟΣ"},
                                                              {"Маи\u0306", "МАЙ"},
                                                              {"ᲗᲑᲘᲚᲘᲡᲘ", "თბილისი"},
                                                              {"שָׁלוֹם", "שלום"},
                                                              {"أَحْمَد", "احمـــد"},
                                                              {"كتابي", "کتابی"},
                                                              {"\uFEFB", "لا"},
                                                              {"می\u200Cروم", "میروم"},
                                                              {"١٢٣", "123"},
                                                              {"४२", "๔๒"},
                                                              {"\u095Bरा", "जरा"},
                                                              {"கெ\u0BBEடி", "க\u0BCAடி"},
                                                              {"น\u0E33", "น\u0E4D\u0E32"}};
  for (const auto& [one, other] : same) {
    for (const auto& [stored, typed] : {std::pair(one, other), std::pair(other, one)}) {
      CAPTURE(stored, typed);
      put("x", json_object("name", "a " + stored + " z").text());
      CHECK(find(typed + " z") == Ids{"x"});
    }
  }
  const std::vector<std::pair<std::string, std::string>> different{{"ガス", "カス"}, {"パン", "バン"}, {"한", "하"},
                                                                   {"мой", "мои"},   {"काम", "कम"},    {"ข้าว", "ขาว"}};
  for (const auto& [stored, typed] : different) {
    CAPTURE(stored, typed);
    put("x", json_object("name", stored + " z").text());
    CHECK(find(typed + " z").empty());
  }
}

TEST_CASE_METHOD(IndexRig, "index: a value that equals the query comes first") {
  put("longer", R"({"sku":"AB-1000"})");
  put("mention", R"({"note":"AB-100 AB-100"})");
  put("spaced", R"({"sku":"ab 100"})");
  put("very", R"({"sku":"AB-100","name":"Steel hinge for garden gates"})");
  CHECK(find("AB-100") == Ids{"very", "spaced", "mention", "longer"});
  put("twice", R"({"name":"tea tea"})");
  put("tea", R"({"name":"A pot with a long description"})");
  CHECK(find("TEA") == Ids{"tea", "twice"});
  put("city", R"({"name":"東京","note":"one two three four five six"})");
  put("tower", R"({"name":"東京塔"})");
  CHECK(find("東京") == Ids{"city", "tower"});
}

TEST_CASE_METHOD(IndexRig, "index: a search keeps to the collections that may be read") {
  put("1", R"({"v":"crate"})");
  const auto count = [&](const std::optional<std::string>& collection, const Ids& readable) {
    return index().search({.text = "crate", .collection = collection, .limit = 9, .readable = readable}).size();
  };
  CHECK(count({}, {"other", "things"}) == 1);
  CHECK(count("things", {"things"}) == 1);
  CHECK(count({}, {"Things", "thing"}) == 0);
  CHECK(count("things", {"other"}) == 0);
  CHECK(count({}, {}) == 0);
}

TEST_CASE_METHOD(IndexRig, "index: paging neither skips nor repeats what did not change") {
  // More than two windows of a finished word, and more longer words than are listed one by one.
  constexpr int count = 12'500;
  const auto text_for = [&](int kind) {
    if (kind % 25 == 0) return std::string(R"({"v":"crate"})");
    if (kind % 25 == 1) return R"({"v":"crate)" + std::to_string(kind) + R"("})";
    return R"({"v":"crate)" + repeated(" x", 1 + kind % 7) + R"("})";
  };
  std::vector<Delivery> batch;
  std::set<std::string> unchanged;
  batch.reserve(static_cast<std::size_t>(count));
  for (int each = 0; each < count; ++each) {
    batch.push_back(change(*unchanged.insert(std::to_string(each)).first, 1, text_for(each)));
  }
  send(std::move(batch));

  int fresh = count;
  const Ids found = page_through("crate", 450, [&] {
    std::vector<Delivery> changes;
    for (int each = 0; each < 30; ++each) {
      const std::string id = std::to_string(each % 3 == 0 ? ++fresh : random.next() % count);
      unchanged.erase(id);
      changes.push_back(change(id, 2, each % 3 == 1 ? "" : text_for(static_cast<int>(random.next() % 1000))));
    }
    send(std::move(changes));
  });
  Ids kept;
  std::ranges::copy_if(found, std::back_inserter(kept), [&](const std::string& id) { return unchanged.contains(id); });
  std::ranges::sort(kept);
  CHECK((kept == Ids(unchanged.begin(), unchanged.end())));
  CHECK(problem_code([&] { index().search({.text = "crate", .after = "2", .limit = 1}); }) == "invalid_parameter");
}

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
    in_transaction([&](Database& database) { went_on = continue_rebuild(database); });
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

TEST_CASE_METHOD(IndexRig, "index: values at any depth and the id are found, keys are not") {
  const char* json = R"({"customer":{"tags":[["rush"]],"note":"two\nlines\u0000here"},"total":12950,"paid":true})";
  put("INV-7", json);
  for (const char* text : {"rush", "12950", "inv-7", "lines here"}) CHECK(find(text) == Ids{"INV-7"});
  for (const char* text : {"customer", "true", "rush absent", "rus 12950"}) CHECK(find(text).empty());
  CHECK(snippet("rush", "INV-7", json) == "rush · two lines here · 12950 · INV-7");
}

TEST_CASE_METHOD(IndexRig, "index: nothing in a query is syntax") {
  put("1", R"({"name":"salt and pepper, 3\" mill"})");
  put("2", R"({"name":"salt"})");
  for (const char* text : {"salt AND", "\"pepper", "-pepper", "pepper*", "(salt) ^mill", "salt:pepper", "3\" + mill"}) {
    CAPTURE(text);
    CHECK(find(text) == Ids{"1"});
  }
  for (const char* text : {"", "*", "\"", "salt OR pepper", "salt NOT pepper", "NEAR(salt mill)"}) {
    CHECK(find(text).empty());
  }
  CHECK(find(repeated("salt ", 102)).size() == 2);
  CHECK(problem_code([&] { find(repeated("salt ", 103)); }) == "invalid_parameter");
  CHECK(problem_code([&] { find("\xff"); }) == "invalid_parameter");
}

TEST_CASE_METHOD(IndexRig, "index: finished words, words in order and short records come first") {
  put("1", R"({"name":"Bernau"})");
  put("2", R"({"name":"Bern"})");
  put("3", R"({"name":"York New"})");
  put("4", R"({"name":"New York"})");
  put("5", R"({"name":"a crate with one mill among many other things"})");
  put("6", R"({"name":"mill"})");
  CHECK(find("bern") == Ids{"2", "1"});
  CHECK(find("new yo") == Ids{"4", "3"});
  CHECK(find("mill") == Ids{"6", "5"});
}

TEST_CASE_METHOD(IndexRig, "index: a snippet shows where the words are, also in a huge record") {
  const std::string filler = repeated("lörem ", 60'000);
  const std::string json = json_object("text", "red " + filler + "a red bicycle " + filler).text();
  const std::string found = snippet("red bicy", "1", json);
  CHECK_THAT(found, Catch::StartsWith("…lörem ") && Catch::Contains("a red bicycle") && Catch::EndsWith(" lörem…"));
  CHECK(found.size() < 170);
  CHECK_THAT(snippet("lorem", "1", json), Catch::StartsWith("red lörem"));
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
