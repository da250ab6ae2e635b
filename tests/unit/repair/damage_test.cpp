#include <fmt/core.h>

#include <set>

#include "backup/restore.hpp"
#include "base/text.hpp"
#include "collections/catalog.hpp"
#include "collections/collections.hpp"
#include "collections/sequence.hpp"
#include "repair/inspection.hpp"
#include "store/checksums/checked_tables.hpp"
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

/// Changes a stopped box's rows behind its back, as its disk would.
void harm(Rig& rig, const std::string& sql) {
  Database(rig.folder.database(), Database::Access::read_write).script(sql);
}

/// An assignment that flips one bit of a column.
std::string flipped(std::string_view column, int bit) {
  return fmt::format("{0} = ({0} | (1 << {1})) - ({0} & (1 << {1}))", column, bit);
}

bool passes_check(Rig& rig, Depth depth = Depth::whole) {
  return survey(*(rig.store ? rig.store->readers().open_another() : open_to_inspect(rig.folder)), depth)
      .findings.empty();
}

void declare(Rig& rig, const std::string& collection, const char* json) {
  const auto settings = CollectionSettings::read(JsonText::parse(json).view());
  rig.store->writer().write(
      [&](Transaction& transaction) { save_collection(transaction, collection, &settings, false); });
}

void expire_and_prune(Rig& rig) {
  while (rig.engine->expire() == 0ms) {
  }
  rig.prune();
}

/// Has every kind of counter, three records that expire in a week, and their events.
void fill_counters(Rig& rig) {
  rig.destination("erp");
  declare(rig, "things", R"({"expire_after":"7d"})");
  rig.put_many(3, 3);
  rig.store->writer().write([](Transaction& transaction) { set_next_in_sequence(transaction, "invoices", 42); });
  rig.run_for(2s);
}

std::int64_t next_invoice(Rig& rig) { return next_in_sequence(*rig.store->readers().for_api(), "invoices"); }

}  // namespace

TEST_CASE("damage: the root of any table or index may be lost, and nothing with it") {
  Rig rig;
  rig.destination("erp");
  rig.controls().pause("erp");
  rig.put_many(400, 400);
  rig.run_for(1s);
  const std::string name = GENERATE("outbox", "records", "sqlite_autoindex_records_1", "destinations", "filters",
                                    "progress", "heads", "counters", "properties", "spares", "sums", "dead_letters");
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
  const auto block = static_cast<std::size_t>(GENERATE(range(0, 18)));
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
  REQUIRE(file_bytes(rig.folder.database()) <= 18 * 4096);
  if (std::cmp_greater_equal(block * 4096, file_bytes(rig.folder.database()))) return;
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
  rig.put("things/0");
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

TEST_CASE("damage: an event is mended from its record and its own row, unless its id is hit") {
  Rig rig;
  rig.put("things/1");
  rig.put("things/2");
  const Event event = find_entry(*rig.store->readers().for_api(), Seq{1}).value().event;
  rig.stop(Stop::clean);
  const std::size_t start = offset_of(rig.folder.database(), event.body);
  const std::size_t id_start = start + event.body.find(event.id());
  for (std::size_t at = start - 20; at < start + event.body.size() + 8; ++at) {
    INFO(at - start);
    flip_bit(rig.folder.database(), at, at % 8);
    const auto body = [&] { return find_entry(*open_to_inspect(rig.folder), Seq{1}).value().event.body; };
    if (at >= id_start && at < id_start + event.id().size()) {
      CHECK(problem_code(body) == "data_damaged");
    } else {
      CHECK(body() == event.body);
    }
    flip_bit(rig.folder.database(), at, at % 8);
  }
}

TEST_CASE("checks: every table is among those that are checked") {
  Database database(":memory:", Database::Access::read_write);
  make_tables(database, latest_format());
  std::set<std::string> unchecked;
  for (Rows rows = database.query("SELECT name FROM sqlite_schema WHERE type = 'table'"); rows.next();) {
    if (find_checked_table(rows.text(0)) == nullptr) unchecked.insert(rows.string(0));
  }
  CHECK(unchecked == std::set<std::string>{"index_entries", "spares", "sqlite_sequence"});
}

TEST_CASE("checks: a flipped bit in any byte of a counter or a sum is found by the start") {
  Rig rig;
  fill_counters(rig);
  const std::size_t root = root_of(rig, GENERATE("counters", "sums"));
  rig.stop(Stop::clean);
  const std::string page = read_file(rig.folder.database()).substr(root, small_page_bytes);
  const auto byte = [&](std::size_t at) { return static_cast<std::size_t>(static_cast<unsigned char>(page.at(at))); };
  // One leaf holds them all, so a commit writes one page of them.
  REQUIRE(byte(0) == 10);
  for (std::size_t cell = 0; cell < byte(4); ++cell) {
    const std::size_t start = byte(8 + 2 * cell) * 256 + byte(9 + 2 * cell);
    // Each survey takes a while, so every cell gives every seventh of its values' bytes.
    for (std::size_t at = start + 1 + byte(start + 1) + cell % 7; at <= start + byte(start); at += 7) {
      INFO(printable(page.substr(start, at - start)));
      flip_bit(rig.folder.database(), root + at, at % 8);
      CHECK_FALSE(passes_check(rig, Depth::start));
      flip_bit(rig.folder.database(), root + at, at % 8);
    }
  }
}

TEST_CASE("checks: a damaged counter fails the check, is mended, and costs no record, event, id or seq") {
  const std::string name = GENERATE("box_time", "last_seq", "sequence/invoices", "records/things", "queue_token");
  const std::string change = GENERATE(flipped("value", 40), flipped("value", 1), flipped("spare", 40),
                                      flipped("checksum", 3), std::string("name = 'a' || substr(name, 2)"));
  CAPTURE(name, change);
  Rig rig;
  fill_counters(rig);
  const Instant before = rig.store->clock().now();
  rig.stop(Stop::clean);
  harm(rig, fmt::format("UPDATE counters SET {} WHERE name = '{}'", change, name));
  CHECK_FALSE(passes_check(rig));

  rig.start();
  CHECK(std::chrono::abs(rig.store->clock().now() - before) < 5s);
  rig.run_for(2s);
  expire_and_prune(rig);
  CHECK(rig.count("SELECT count(*) FROM records") == 3);
  CHECK(rig.count("SELECT count(*) FROM outbox WHERE about_record") == 3);
  CHECK(next_invoice(rig) == 42);
  CHECK(number(rig.put("things/next")) < 10);
  CHECK(rig.receiver.seqs("erp").size() == 3);
  CHECK(rig.count("SELECT count(*) FROM damage") > 0);
  CHECK_FALSE(rig.has_alert("data_lost"));
  CHECK(passes_check(rig));
}

TEST_CASE("checks: a counter whose damaged name puts it out of order hides no other") {
  const std::string name = GENERATE("box_time", "last_seq", "sequence/invoices", "records/things");
  const bool is_running = GENERATE(false, true);
  CAPTURE(name, is_running);
  Rig rig;
  fill_counters(rig);
  const std::size_t root = root_of(rig, "counters");
  const Seq last = rig.store->writer().last_seq();
  rig.store->writer().take_over([](Database& database) { database.script("PRAGMA shrink_memory"); });
  rig.store->readers().close_idle();
  if (!is_running) rig.stop(Stop::clean);
  // The page's free space may hold earlier copies of the row.
  const std::string page = read_file(rig.folder.database()).substr(root, small_page_bytes);
  for (auto at = page.find(name); at != std::string::npos; at = page.find(name, at + 1)) {
    flip_bit(rig.folder.database(), root + at, 4);
  }
  CHECK_FALSE(passes_check(rig));

  is_running ? rig.store->damage_signs().raise("A reader has met it") : rig.start();
  rig.run_for(2s);
  CHECK(passes_check(rig));
  CHECK(next_invoice(rig) == 42);
  CHECK(rig.put("things/next") > last);
  CHECK(rig.count("SELECT value FROM counters WHERE name = 'records/things'") == 4);
  CHECK_FALSE(rig.has_alert("data_lost"));
}

TEST_CASE("checks: a counter or a sum that vanishes is missed, and no id or seq is given twice") {
  const std::string row =
      GENERATE("counters WHERE name = 'box_time'", "counters WHERE name = 'last_seq'",
               "counters WHERE name = 'sequence/invoices'", "counters WHERE name = 'records/things'",
               "counters WHERE name = 'pruned_through'", "sums WHERE name = 'tokens'");
  INFO(row);
  Rig rig({.retention = {.events_bytes = 1}});
  fill_counters(rig);
  rig.remove("things/2");
  rig.run_for(2s);
  rig.prune();
  REQUIRE(rig.count("SELECT count(*) FROM outbox") == 0);
  const Seq last = rig.store->writer().last_seq();
  rig.stop(Stop::clean);
  harm(rig, "DELETE FROM " + row);
  CHECK_FALSE(passes_check(rig, Depth::start));

  rig.start();
  CHECK(rig.put("others/next") > last);
  rig.run_for(2s);
  expire_and_prune(rig);
  CHECK(rig.count("SELECT count(*) FROM records") == 3);
  const bool is_sequence = row.find("sequence") != std::string::npos;
  CHECK(next_invoice(rig) == (is_sequence ? 1'000'000 : 42));
  CHECK(rig.has_alert("data_lost") == is_sequence);
  CHECK(passes_check(rig));
}

TEST_CASE("checks: a running box gives no id from a damaged sequence") {
  Rig rig;
  fill_counters(rig);
  const bool is_provable = GENERATE(true, false);
  harm(rig, fmt::format("UPDATE counters SET {} WHERE name = 'sequence/invoices'",
                        is_provable ? flipped("value", 5) : "name = 'sequence/invoicer'"));
  if (is_provable) {
    CHECK(next_invoice(rig) == 42);
  } else {
    CHECK(problem_code([&] { next_invoice(rig); }) == "data_damaged");
  }
  rig.run_for(1s);
  CHECK(passes_check(rig));
  CHECK(next_invoice(rig) == 42);
}

TEST_CASE("checks: a damaged time or size of an entry fails the check, is mended, and prunes nothing") {
  const std::string change = GENERATE(std::string("at = at - (1 << 40)"), flipped("at", 40), flipped("timestamp", 30),
                                      flipped("bytes", 3), flipped("checksum", 3), flipped("checksum", 40));
  INFO(change);
  Rig rig;
  fill_counters(rig);
  const Entry sound = find_entry(*rig.store->readers().for_api(), Seq{1}).value();
  rig.stop(Stop::clean);
  harm(rig, fmt::format("UPDATE outbox SET {} WHERE seq = 1", change));
  CHECK_FALSE(passes_check(rig));

  rig.start();
  rig.prune();
  rig.run_for(2s);
  CHECK(passes_check(rig));
  const Entry mended = find_entry(*rig.store->readers().for_api(), Seq{1}).value();
  CHECK(mended.event.body == sound.event.body);
  CHECK(mended.at == sound.at);
  CHECK(mended.timestamp == sound.timestamp);
  CHECK_FALSE(rig.has_alert("data_lost"));
}

TEST_CASE("checks: an entry is not pruned by its damaged time, though the one before it is due") {
  Rig rig;
  rig.put("things/old");
  rig.clock.advance(8 * 24h);
  const Seq young = rig.put("things/young");
  rig.run_for(2s);
  harm(rig, fmt::format("UPDATE outbox SET at = at - (1 << 40) WHERE seq = {}", number(young)));
  rig.prune();
  rig.run_for(2s);
  rig.prune();
  CHECK_FALSE(has_entry(*rig.store->readers().for_api(), Seq{1}));
  CHECK(has_entry(*rig.store->readers().for_api(), young));
}

TEST_CASE("checks: a request is not applied again because the time of its key is damaged") {
  Rig rig;
  const auto send = [&] {
    write(rig.store->writer(),
          {.ops = {Op{.key = {"things", "1"}, .data = JsonView::trusted("{}")}}, .idempotency = {{"key", "print"}}});
  };
  send();
  harm(rig, "UPDATE idempotency_keys SET at = at - (1 << 40)");
  CHECK_FALSE(passes_check(rig));
  rig.prune();
  CHECK(problem_code(send) == "data_damaged");
  rig.run_for(2s);
  CHECK(passes_check(rig));
  rig.prune();
  CHECK(problem_code(send) == "data_damaged");
}

TEST_CASE("checks: the scrub finds a damaged lifetime, and its record is given another") {
  Rig rig;
  fill_counters(rig);
  harm(rig, "UPDATE lifetimes SET " + flipped("checksum", 0));
  CHECK_FALSE(passes_check(rig));
  rig.scrub();
  rig.run_for(2s);
  CHECK(passes_check(rig));
  rig.clock.advance(8 * 24h);
  for (int step = 0; step < 3; ++step) expire_and_prune(rig);
  CHECK(rig.count("SELECT count(*) FROM records") == 0);
}

TEST_CASE("checks: a running box removes no record by a damaged expire_after") {
  Rig rig;
  fill_counters(rig);
  harm(rig, R"(UPDATE collections SET settings = '{"expire_after":"1s"}')");
  // Any declaration has the catalog read again.
  declare(rig, "others", R"({"indexes":[["text"]]})");
  CHECK(problem_code([&] { expire_and_prune(rig); }) == "data_damaged");
  CHECK(rig.count("SELECT count(*) FROM records") == 3);
}

TEST_CASE("checks: they cost a lone write no page") {
  Rig rig;
  rig.put("things/1");
  rig.store->writer().write([](Transaction& transaction) { transaction.shrink_log_afterwards(); });
  rig.put(GENERATE("things/2", "others/1"));
  std::int64_t pages = 0;
  rig.store->writer().take_over([&](Database& database) {
    Rows log = database.query("PRAGMA wal_checkpoint");
    if (log.next()) pages = log.integer(1);
  });
  // The record, its key, its event and the counters.
  CHECK(pages == 4);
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
