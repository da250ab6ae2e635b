#include <fmt/core.h>

#include "collections/collections.hpp"
#include "repair/inspection.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/records.hpp"
#include "support/catch.hpp"
#include "support/harm.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

using Stop = Rig::Stop;

void declare_users(Rig& rig, const char* json) {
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
  const std::string harm = GENERATE("page", "key in order", "key out of order", "type of key", "id");
  const bool restarts = GENERATE(false, true);
  CAPTURE(harm, restarts);
  Rig rig;
  declare_users(rig, R"({"unique":[["email"]]})");
  put_users(rig, 60);
  const std::size_t at = stop_and_find(rig, "index_entries", key_of_string(email_of(33)));
  if (harm == "page") zero_page_at(rig, at);
  if (harm == "key in order") flip_bit(rig.folder.database(), at + 12);
  if (harm == "key out of order") flip_bit(rig.folder.database(), at + 1, 2);
  if (harm == "type of key") flip_bit(rig.folder.database(), at - 2);
  if (harm == "id") flip_bit(rig.folder.database(), read_file(rig.folder.database()).find("u33", at) + 1, 1);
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
  declare_users(rig, R"({"unique":[["email"]]})");
  put_users(rig, 3);
  run_sql(rig, "DELETE FROM record_indexes");
  rig.store->writer().write([](Transaction& open) { add_to_counter(open.database(), "catalog_revision", 1); });
  rig.scrub();
  rig.run_for(5s);
  rig.restart(Stop::kill);
  CHECK(put_user(rig, "twin", email_of(1)) == "index_unavailable");
  Collections(*rig.store).step();
  CHECK(put_user(rig, "twin", email_of(1)) == "not_unique");
  run_sql(rig, "DELETE FROM counters WHERE name = 'catalog_revision'");
  CHECK(put_user(rig, "twin", email_of(1)) == "not_unique");
}

TEST_CASE("damage: records that got past a unique rule are named") {
  Rig rig;
  declare_users(rig, R"({"unique":[["email"]]})");
  put_users(rig, 3);
  run_sql(rig, "DELETE FROM index_entries WHERE record_id = 'u1'");
  REQUIRE(put_user(rig, "twin", email_of(1)) == "none");
  rig.scrub();
  rig.run_for(5s);
  CHECK(rig.count(R"(SELECT count(*) FROM damage WHERE lost AND detail LIKE '%2 records%"twin" and "u1"')") == 1);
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
  declare_users(rig, R"({"indexes":[["email"]],"expire_after":"30d"})");
  put_users(rig, 6);
  rig.clock.advance(16 * 24h);
  rig.engine->expire();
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
  declare_users(rig, R"({"indexes":[["-email"]]})");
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

TEST_CASE("scrub: a wrong entry is found where the index's build has not come yet") {
  Rig rig;
  const auto settings = CollectionSettings::read(JsonView::trusted(R"({"indexes":[["email"]]})"));
  put_users(rig, 1);
  Collections(*rig.store).put("users", settings, [](bool /*exists*/) {});
  put_users(rig, 2);
  REQUIRE(rig.count("SELECT count(*) FROM record_indexes WHERE state != 2") == 1);
  run_sql(rig, "UPDATE index_entries SET record_id = 'u9' WHERE record_id = 'u1'");
  CHECK_FALSE(findings(rig).empty());
  rig.scrub();
  rig.run_for(1s);
  CHECK(findings(rig).empty());
  CHECK(rig.count("SELECT count(*) FROM index_entries WHERE record_id = 'u1'") == 1);
}

}  // namespace outboxd::test
