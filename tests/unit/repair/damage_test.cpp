#include <set>

#include "backup/restore.hpp"
#include "collections/collections.hpp"
#include "repair/inspection.hpp"
#include "store/migrations.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"
#include "support/catch.hpp"
#include "support/harm.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

using Stop = Rig::Stop;

/// Where the root page of a table or an index starts in the file.
std::size_t root_of(Rig& rig, std::string_view name) {
  const auto page = rig.store->readers().for_api()->integer("SELECT rootpage FROM sqlite_schema WHERE name = ?", name);
  return static_cast<std::size_t>((page.value() - 1) * rig.count("PRAGMA page_size"));
}

std::size_t distinct_arrivals(Rig& rig) {
  const auto seqs = rig.receiver.seqs("erp");
  return std::set(seqs.begin(), seqs.end()).size();
}

void declare(Rig& rig, const char* json) {
  Collections collections(*rig.store);
  collections.put("users", CollectionSettings::read(JsonText::parse(json).view()), [](bool /*exists*/) {});
  while (rig.count("SELECT count(*) FROM record_indexes WHERE state != 2") > 0) collections.step();
}

/// Returns the code of the refusal, or "none".
std::string put_user(Rig& rig, const std::string& id, const std::string& email, bool notifies = true) {
  const JsonText data = json_object("email", email);
  const WriteRequest request{.ops = {Op{.key = {"users", id}, .data = data.view()}}, .notifies = notifies};
  return problem_code([&] { write(rig.store->writer(), request); });
}

std::string email_of(int user) { return fmt::format("mail{}@example.com", 1000 + user); }

void put_users(Rig& rig, int count) {
  for (int user = 0; user < count; ++user) REQUIRE(put_user(rig, fmt::format("u{}", user), email_of(user)) == "none");
}

void run_sql(Rig& rig, const char* sql) {
  rig.store->writer().write([&](Transaction& transaction) { transaction.database().script(sql); });
}

std::vector<std::string> findings(Rig& rig) { return survey(*rig.store->readers().open_another()).findings; }

/// Where the text stands in the leaves of a table. The box is stopped afterwards.
std::size_t stop_and_find(Rig& rig, std::string_view table, std::string_view text) {
  std::vector<std::size_t> pages;
  const auto page_bytes = static_cast<std::size_t>(rig.count("PRAGMA page_size"));
  {
    const auto database = rig.store->readers().open_another();
    for (Rows rows = database->query("SELECT pageno FROM dbstat WHERE name = ? AND pagetype = 'leaf'", table);
         rows.next();) {
      pages.push_back(static_cast<std::size_t>(rows.integer(0) - 1) * page_bytes);
    }
  }
  rig.stop(Stop::clean);
  const std::string file = read_file(rig.folder.database());
  for (const std::size_t page : pages) {
    const std::size_t at = std::string_view(file).substr(page, page_bytes).rfind(text);
    if (at != std::string_view::npos) return page + at;
  }
  FAIL("No leaf of " << table << " holds " << text);
  return 0;
}

void zero_page_at(Rig& rig, std::size_t offset) {
  overwrite(rig.folder.database(), offset - offset % small_page_bytes, std::string(small_page_bytes, '\0'));
}

}  // namespace

TEST_CASE("damage: the root of any table or index may be lost, and nothing with it") {
  Rig rig;
  rig.destination("erp");
  rig.controls().pause("erp");
  rig.put_many(400, 400);
  rig.run_for(1s);
  const std::string name = GENERATE("outbox", "records", "sqlite_autoindex_records_1", "destinations", "filters",
                                    "progress", "heads", "counters", "properties", "spares", "dead_letters");
  INFO(name);
  const std::size_t root = root_of(rig, name);
  rig.stop(Stop::clean);
  // With the counters goes the rest of the disk's first block: the header, the schema's root and the pointer map.
  name == "counters" ? zero_block_at(rig.folder.database(), 0)
                     : overwrite(rig.folder.database(), root, std::string(small_page_bytes, '\0'));
  rig.start();
  rig.scrub();
  rig.run_for(5s);
  rig.controls().resume("erp");
  rig.run_for(5s);
  CHECK(distinct_arrivals(rig) == 400);
  CHECK(rig.count("SELECT count(*) FROM records") == 400);
  CHECK(rig.count("SELECT count(*) FROM damage") > 0);
  CHECK_FALSE(rig.has_alert("data_lost"));
  CHECK(survey(*rig.store->readers().open_another()).findings.empty());
}

TEST_CASE("damage: whichever block of a small box is lost, it starts with its settings") {
  const auto block = static_cast<std::size_t>(GENERATE(range(0, 16)));
  const bool is_restored = GENERATE(false, true);
  CAPTURE(block, is_restored);
  Rig rig;
  rig.destination("erp");
  rig.store->writer().write([](Transaction& transaction) {
    transaction.database().run("INSERT INTO tokens VALUES ('till', 'write', x'01', 0, NULL, NULL)");
  });
  const TempFolder stick;
  const std::string backup = stick.path() + "/backup.db";
  rig.store->readers().open_another()->run("VACUUM INTO ?", backup);
  rig.stop(Stop::clean);
  // A backup has its tables in other places.
  if (is_restored) {
    restore({backup, rig.folder, true, rig.clock.wall(), [](Database& /*database*/) {}});
    rig.start();
    rig.stop(Stop::clean);
  }
  REQUIRE(file_bytes(rig.folder.database()) <= 16 * 4096);
  zero_block_at(rig.folder.database(), block * 4096);
  rig.start();
  rig.scrub();
  rig.put("things/1");
  rig.run_for(5s);
  CHECK(distinct_arrivals(rig) == 1);
  CHECK(rig.count("SELECT count(*) FROM tokens") == 1);
}

TEST_CASE("damage: a record is never mended to a version from before a silent import") {
  const bool is_pruned = GENERATE(false, true);
  CAPTURE(is_pruned);
  Rig rig;
  rig.destination("erp");
  // What it is owed stays, while the import's entries can go.
  rig.controls().pause("erp");
  put_users(rig, 60);
  for (int user = 0; user < 60; ++user) put_user(rig, fmt::format("u{}", user), "new" + email_of(user), false);
  rig.run_for(2s);
  if (is_pruned) {
    rig.clock.advance(8 * 24h);
    rig.prune();
    REQUIRE(rig.count("SELECT count(*) FROM outbox WHERE about_record") == 60);
  }
  zero_page_at(rig, stop_and_find(rig, "records", "new" + email_of(30)));
  rig.start();
  rig.scrub();
  rig.run_for(5s);
  CHECK(rig.count("SELECT count(*) FROM records WHERE data LIKE '%\"mail%'") == 0);
  CHECK((rig.count("SELECT count(*) FROM records WHERE data LIKE '%newmail%'") < 60) == is_pruned);
  CHECK(rig.has_alert("data_lost") == is_pruned);
}

TEST_CASE("damage: a seq that has turned into that of an older event does not bring that version back") {
  Rig rig;
  rig.destination("erp");
  rig.controls().pause("erp");
  put_user(rig, "ann", "old");
  put_user(rig, "ann", "new", false);
  rig.run_for(2s);
  rig.clock.advance(8 * 24h);
  rig.prune();
  run_sql(rig, "UPDATE records SET seq = (SELECT seq FROM outbox WHERE subject = 'users/ann')");
  rig.scrub();
  rig.run_for(5s);
  CHECK(problem_code([&] { find_record(*rig.store->readers().for_api(), {"users", "ann"}); }) == "data_damaged");
  CHECK(rig.has_alert("data_lost"));
}

TEST_CASE("damage: a unique rule holds before, during and after the repair of its index") {
  const std::string harm = GENERATE("page", "key in order", "key out of order", "id");
  const bool restarts = GENERATE(false, true);
  CAPTURE(harm, restarts);
  Rig rig;
  declare(rig, R"({"unique":[["email"]]})");
  put_users(rig, 60);
  const std::size_t at = stop_and_find(rig, "index_entries", email_of(33));
  if (harm == "page") zero_page_at(rig, at);
  if (harm == "key in order") flip_bit(rig.folder.database(), at + 12);
  if (harm == "key out of order") flip_bit(rig.folder.database(), at, 2);
  if (harm == "id") {
    const std::string file = read_file(rig.folder.database());
    flip_bit(rig.folder.database(), file.find("u33", file.find("u33", at) + 1) + 1, 1);
  }
  CHECK_FALSE(survey(*open_to_inspect(rig.folder)).findings.empty());
  rig.start();
  for (int user = 0; user < 60; ++user) REQUIRE(put_user(rig, "twin", email_of(user)) != "none");
  rig.engine->repair();
  if (restarts) rig.restart(Stop::power_cut);
  for (int user = 0; user < 60; ++user) REQUIRE(put_user(rig, "twin", email_of(user)) == "not_unique");
  CHECK(put_user(rig, "twin", "other") == "none");
  CHECK(findings(rig).empty());
  CHECK_FALSE(rig.has_alert("data_lost"));
}

TEST_CASE("damage: writes wait for a unique index that has to be built again") {
  Rig rig;
  declare(rig, R"({"unique":[["email"]]})");
  put_users(rig, 3);
  run_sql(rig, "DELETE FROM record_indexes");
  rig.scrub();
  rig.run_for(5s);
  rig.restart(Stop::kill);
  CHECK(put_user(rig, "twin", email_of(1)) == "index_unavailable");
  Collections(*rig.store).step();
  CHECK(put_user(rig, "twin", email_of(1)) == "not_unique");
  run_sql(rig, "DELETE FROM counters WHERE name = 'catalog_revision'");
  CHECK(put_user(rig, "twin", email_of(1)) == "not_unique");
}

TEST_CASE("scrub: it compares indexes and lifetimes with the records, and the box mends them") {
  const char* harm = GENERATE("DELETE FROM index_entries WHERE record_id = 'u3'",
                              "INSERT INTO index_entries SELECT id, x'07', 'gone' FROM record_indexes",
                              "UPDATE index_entries SET record_id = 'u4' WHERE record_id = 'u3'",
                              "UPDATE index_entries SET index_id = 9 WHERE record_id = 'u3'",
                              "UPDATE index_entries SET key = CAST(key AS TEXT) WHERE record_id = 'u3'",
                              "DELETE FROM lifetimes WHERE record_id = 'u3'",
                              "UPDATE lifetimes SET record_id = 'gone' WHERE record_id = 'u3'",
                              "UPDATE lifetimes SET began = began + (1 << 40) WHERE record_id = 'u3'");
  INFO(harm);
  Rig rig;
  declare(rig, R"({"indexes":[["email"]],"expire_after":"30d"})");
  rig.engine->expire();
  put_users(rig, 6);
  REQUIRE(findings(rig).empty());
  run_sql(rig, harm);
  REQUIRE_FALSE(findings(rig).empty());
  rig.scrub();
  rig.run_for(5s);
  CHECK(findings(rig).empty());
  CHECK(rig.count("SELECT count(DISTINCT record_id) FROM index_entries WHERE record_id GLOB 'u[0-5]'") == 6);
  CHECK(rig.count("SELECT count(*) FROM index_entries") == 6);
  CHECK_FALSE(rig.has_alert("data_lost"));
  rig.clock.advance(31 * 24h);
  rig.engine->expire();
  CHECK(rig.count("SELECT (SELECT count(*) FROM records) + (SELECT count(*) FROM lifetimes)") == 0);
}

TEST_CASE("scrub: an index that is being built or removed, amid writes, is no damage") {
  Rig rig;
  declare(rig, R"({"indexes":[["-email"]]})");
  put_users(rig, 300);
  Collections collections(*rig.store);
  const auto settings = CollectionSettings::read(JsonView::trusted(R"({"indexes":[["email"]]})"));
  collections.put("users", settings, [](bool /*exists*/) {});
  for (int step = 0; rig.count("SELECT count(*) FROM record_indexes WHERE state != 2") > 0; ++step) {
    put_user(rig, "u0", email_of(-step));
    put_user(rig, "u99", email_of(-step));
    rig.remove(fmt::format("users/u{}", 1 + step));
    REQUIRE(findings(rig).empty());
    collections.step();
  }
  CHECK(findings(rig).empty());
}

TEST_CASE("scrub: a week of nights counts, and a start in 2099 stops no later pass") {
  Rig rig;
  const auto passes_in = [&](int days) {
    int passes = 0;
    while (days-- > 0) {
      rig.stop(Stop::clean);
      rig.clock.jump_wall(23h);
      rig.start();
      rig.clock.advance(1h);
      rig.engine->scrub();
      passes += rig.engine->is_scrubbing() ? 1 : 0;
      while (rig.engine->is_scrubbing()) rig.engine->scrub();
    }
    return passes;
  };
  CHECK(passes_in(6) == 0);
  CHECK(passes_in(1) == 1);
  rig.clock.jump_wall(72 * 365 * 24h);
  CHECK(passes_in(1) == 0);
  rig.stop(Stop::clean);
  rig.clock.jump_wall(-72 * 365 * 24h);
  rig.start();
  CHECK(passes_in(7) == 1);
}

TEST_CASE("damage: a short log that loses its first block is not taken for an empty one") {
  Rig rig;
  rig.restart(Stop::clean);
  rig.store->writer().write([](Transaction& transaction) { transaction.shrink_log_afterwards(); });
  rig.put("things/1");
  rig.stop_as_it_is();
  if (GENERATE(false, true)) remove_path(rig.folder.database() + "-shm");
  zero_block_at(rig.folder.database() + "-wal", 0);
  rig.start();
  rig.run_for(2s);
  CHECK(rig.has_alert("data_lost"));
}

TEST_CASE("damage: wherever the queue's MANIFEST is cut, everything arrives") {
  const int sixteenths = GENERATE(range(1, 16));
  INFO(sixteenths);
  Rig rig;
  rig.destination("erp");
  rig.controls().pause("erp");
  for (int round = 0; round < 3; ++round) {
    rig.put_many(10, 10);
    rig.run_for(1s);
    rig.put_many(10, 10);
    rig.run_for(1s);
    rig.restart(Stop::clean);
  }
  rig.stop(Stop::clean);
  const std::string current = read_file(rig.folder.queue() + "/CURRENT");
  const std::string manifest = rig.folder.queue() + '/' + current.substr(0, current.size() - 1);
  std::filesystem::resize_file(manifest, static_cast<std::uintmax_t>(file_bytes(manifest) * sixteenths / 16));
  rig.start();
  rig.controls().resume("erp");
  rig.run_for(1s);
  CHECK(distinct_arrivals(rig) == 60);
}

TEST_CASE("damage: saved progress that cannot be trusted owes everything again") {
  Rig rig;
  rig.destination("erp");
  rig.receiver.answer(
      [](const Send& send) { return send.event().seq == Seq{3} ? Verdict::failed : Verdict::delivered; });
  rig.put_many(10, 10);
  rig.run_for(1s);
  const std::size_t root = root_of(rig, "heads");
  rig.stop(Stop::clean);
  overwrite(rig.folder.database(), root, std::string(small_page_bytes, '\0'));
  rig.receiver.answer(Verdict::delivered);
  rig.start();
  rig.run_for(1s);
  CHECK(distinct_arrivals(rig) == 10);
  CHECK_FALSE(rig.has_alert("data_lost"));
}

TEST_CASE("damage: a record whose key is damaged in the index is never said to be absent") {
  Rig rig;
  for (const char* id : {"apple", "melon", "peach"}) rig.put(std::string("fruit/") + id);
  const std::size_t root = root_of(rig, "sqlite_autoindex_records_1");
  rig.stop(Stop::clean);
  flip_bit(rig.folder.database(), read_file(rig.folder.database()).find("melon", root), 4);
  rig.start();
  const auto find = [&] { return find_record(*rig.store->readers().for_api(), {"fruit", "melon"}); };
  CHECK(problem_code(find) == "data_damaged");
  rig.run_for(1s);
  CHECK(find().value().seq == Seq{2});
  CHECK(rig.count("SELECT count(*) FROM records") == 3);
}

TEST_CASE("damage: any one bit of an event is mended, while its record is at that version") {
  Rig rig;
  rig.put("things/1");
  const std::string body = find_entry(*rig.store->readers().for_api(), Seq{1}).value().event.body;
  rig.stop(Stop::clean);
  const std::size_t start = offset_of(rig.folder.database(), body);
  for (std::size_t at = start - 20; at < start + body.size() + 8; ++at) {
    INFO(at - start);
    flip_bit(rig.folder.database(), at, at % 8);
    CHECK(find_entry(*open_to_inspect(rig.folder), Seq{1}).value().event.body == body);
    flip_bit(rig.folder.database(), at, at % 8);
  }
}

TEST_CASE("scrub: it saves its position hourly and nothing else, and goes on from there") {
  Rig rig;
  rig.put_many(6000, 6000);
  rig.run_for(1s);
  const auto commits_of = [&](int steps) {
    const auto before = rig.store->writer().commits();
    while (steps-- > 0) rig.engine->scrub();
    return rig.store->writer().commits() - before;
  };
  rig.clock.advance(6 * 24h);
  CHECK(commits_of(1) == 0);
  CHECK_FALSE(rig.engine->is_scrubbing());
  rig.clock.advance(24h);
  CHECK(commits_of(4) == 0);
  rig.clock.advance(1h);
  CHECK(commits_of(2) == 1);

  rig.restart(Stop::power_cut);
  REQUIRE(rig.engine->is_scrubbing());
  CHECK(read_counter(*rig.store->readers().for_api(), "scrub/position") > 0);
  while (rig.engine->is_scrubbing()) rig.engine->scrub();
  CHECK(Scrub::last_finished(*rig.store->readers().for_api()) == rig.clock.wall());
  CHECK(commits_of(3) == 0);
}

}  // namespace outboxd::test
