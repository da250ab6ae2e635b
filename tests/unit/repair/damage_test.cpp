#include <algorithm>
#include <set>

#include "backup/restore.hpp"
#include "collections/catalog.hpp"
#include "repair/inspection.hpp"
#include "schedule/scheduled.hpp"
#include "sqlite/file_format/wal.hpp"
#include "store/checksums/rows.hpp"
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
  const auto block = static_cast<std::size_t>(GENERATE(range(0, 24)));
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
  REQUIRE(file_bytes(rig.folder.database()) <= 24 * 4096);
  if (std::cmp_greater_equal(block * 4096, file_bytes(rig.folder.database()))) return;
  zero_block_at(rig.folder.database(), block * 4096);
  rig.start();
  rig.scrub();
  rig.put("things/1");
  rig.run_for(5s);
  CHECK(distinct_arrivals(rig) == 1);
  CHECK(rig.count("SELECT count(*) FROM tokens") == 1);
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

TEST_CASE("damage: a checkpointed log that loses its header costs nothing, although the database has shrunk") {
  const TempFolder folder;
  const std::string path = folder.path() + "/shrunk.db";
  Database database(path, Database::Access::read_write);
  database.script(R"(
    PRAGMA page_size = 1024; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
    CREATE TABLE things (data); INSERT INTO things VALUES (randomblob(20000));
    DELETE FROM things; PRAGMA incremental_vacuum; PRAGMA wal_checkpoint)");
  flip_bit(path + "-wal", 13);
  const WalScan scan = scan_wal(path, bytes_of_file(path), 1024, false);
  CHECK(scan.misleads);
  CHECK(scan.damage.empty());
}

TEST_CASE("damage: seq passes all that the queue had seen, also where a jump is lost with the log") {
  Rig rig;
  rig.destination("erp");
  rig.put("things/0");
  rig.restart(Stop::clean);
  rig.store->writer().write([](Transaction& transaction) { transaction.shrink_log_afterwards(); });
  for (int jump = 0; jump < 2; ++jump) {
    rig.store->writer().skip_seqs();
    rig.put("things/1");
  }
  const Seq last = rig.put("things/2");
  rig.run_for(2s);
  rig.stop_as_it_is();
  remove_path(rig.folder.database() + "-wal");
  rig.start();
  CHECK(rig.put("things/3") > last);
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

TEST_CASE("damage: an entry of the index that cannot be read hides no other record") {
  Rig rig;
  for (const char* id : {"apple", "melon", "peach"}) rig.put(std::string("fruit/") + id);
  const std::size_t root = root_of(rig, "sqlite_autoindex_records_1");
  rig.stop(Stop::clean);
  // The size of its header, which is 4.
  flip_bit(rig.folder.database(), read_file(rig.folder.database()).find("fruitmelon", root) - 4, 2);
  Database database(rig.folder.database(), Database::Access::read_only);
  const char* id = GENERATE("apple", "peach");
  bool is_absent = false;
  problem_code([&] { is_absent = !find_record(database, {"fruit", id}); });
  CHECK_FALSE(is_absent);
}

TEST_CASE("damage: an event is mended from its record and its own row, unless its id is hit") {
  Rig rig;
  rig.put("things/1");
  rig.put("things/2");
  const Event event = find_entry(*rig.store->readers().for_api(), Seq{1}).value().event;
  rig.stop(Stop::clean);
  const std::string source = event.json()["source"].string();
  const std::string last_columns = source + std::string(event.data().text());
  const std::size_t start = offset_of(rig.folder.database(), 'c' + *event.subject);
  const std::size_t source_start = offset_of(rig.folder.database(), last_columns);
  const std::size_t id_start = source_start - sizeof(std::int64_t);
  // Its two times and its size come before its type.
  for (std::size_t at = start - 8; at < source_start + last_columns.size(); ++at) {
    INFO(at - start);
    flip_bit(rig.folder.database(), at, at % 8);
    const auto body = [&] { return find_entry(*open_to_inspect(rig.folder), Seq{1}).value().event.body; };
    if (at >= id_start && at < source_start) {
      CHECK(problem_code(body) == "data_damaged");
    } else {
      CHECK(body() == event.body);
    }
    flip_bit(rig.folder.database(), at, at % 8);
  }
}

TEST_CASE("damage: a save that a running box's log loses takes no delivery with it") {
  Rig rig;
  rig.destination("erp");
  rig.receiver.answer(
      [](const Send& send) { return send.event().seq == Seq{3} ? Verdict::failed : Verdict::delivered; });
  rig.put_many(10, 10);
  const std::string log = rig.folder.database() + "-wal";
  const auto before_save = std::filesystem::file_size(log);
  rig.run_for(1s);
  REQUIRE(rig.count("SELECT count(*) FROM heads") == 1);
  rig.put("things/last");
  std::filesystem::resize_file(log, before_save);
  rig.store->damage_signs().raise("The log is cut");
  rig.engine->repair();
  REQUIRE(rig.has_alert("data_lost"));
  rig.receiver.answer(Verdict::delivered);
  rig.run_for(1min);
  CHECK(std::ranges::count(rig.receiver.seqs("erp"), Seq{3}) == 1);
}

TEST_CASE("damage: a mirror gets back a record that broken pages had hidden") {
  Rig rig;
  rig.destination("index", R"({"kind":"scripted_index"})");
  for (const char* id : {"apple", "melon", "peach"}) rig.put(std::string("fruit/") + id);
  rig.run_for(2s);
  const std::size_t root = root_of(rig, "sqlite_autoindex_records_1");
  rig.stop(Stop::clean);
  flip_bit(rig.folder.database(), read_file(rig.folder.database()).find("melon", root), 4);
  // As a delivery leaves it that finds no such record.
  REQUIRE(rig.receiver.documents.erase("fruit/melon") == 1);
  rig.start();
  rig.scrub();
  rig.engine->repair();
  if (GENERATE(false, true)) rig.restart(Stop::power_cut);
  rig.run_for(5s);
  CHECK(rig.receiver.documents.contains("fruit/melon"));
}

TEST_CASE("damage: a mirror gets back a record that was hidden for a while") {
  Rig rig;
  rig.destination("index", R"({"kind":"scripted_index"})");
  rig.controls().pause("index");
  for (const char* id : {"apple", "melon", "peach"}) rig.put(std::string("fruit/") + id);
  rig.run_for(2s);
  const std::size_t root = root_of(rig, "sqlite_autoindex_records_1");
  rig.stop(Stop::clean);
  const std::size_t at = read_file(rig.folder.database()).find("melon", root);
  flip_bit(rig.folder.database(), at, 4);
  rig.start();
  rig.controls().resume("index");
  rig.run_until_idle();
  REQUIRE_FALSE(rig.receiver.documents.contains("fruit/melon"));
  // As a commit does that writes the page from memory.
  flip_bit(rig.folder.database(), at, 4);
  rig.run_for(5s);
  CHECK(rig.receiver.documents.contains("fruit/melon"));
}

TEST_CASE("damage: a scheduled event whose key is damaged in the index is neither hidden nor taken for another") {
  Rig rig;
  const auto schedule = [&](const char* key) {
    rig.store->writer().write([&](Transaction& transaction) {
      schedule_event(transaction, {.key = key,
                                   .deliver_at = transaction.wall() + 1h,
                                   .created_at = transaction.wall(),
                                   .type = "timer.rang",
                                   .data = JsonText::trusted("{}")});
    });
  };
  const auto cancel = [&](const char* key) {
    bool was_there = false;
    rig.store->writer().write([&](Transaction& transaction) { was_there = cancel_scheduled(transaction, key); });
    return was_there;
  };
  for (const char* key : {"timer0", "timer4"}) schedule(key);
  const std::size_t root = root_of(rig, "sqlite_autoindex_scheduled_1");
  rig.stop(Stop::clean);
  flip_bit(rig.folder.database(), read_file(rig.folder.database()).find("timer0", root) + 5);
  rig.start();
  const char* key = GENERATE("timer0", "timer1");
  const bool cancels = GENERATE(false, true);
  CHECK(problem_code([&] { cancels ? void(cancel(key)) : void(schedule(key)); }) == "storage_error");
  rig.run_for(1s);
  CHECK(cancel("timer0"));
  CHECK(rig.count("SELECT count(*) FROM scheduled") == 1);
  CHECK_FALSE(rig.has_alert("data_lost"));
}

TEST_CASE("damage: an expiry that its index hides is not begun again") {
  Rig rig;
  const auto settings = CollectionSettings::read(JsonView::trusted(R"({"expire_after":"1h"})"));
  rig.store->writer().write(
      [&](Transaction& transaction) { save_collection(transaction, "things", &settings, false); });
  rig.put("things/0");
  const std::size_t root = root_of(rig, "sqlite_autoindex_expiries_1");
  rig.store->writer().write([](Transaction& transaction) { transaction.shrink_log_afterwards(); });
  rig.store->readers().close_idle();
  flip_bit(rig.folder.database(), read_file(rig.folder.database()).find("things", root) + 3, 4);
  CHECK(problem_code([&] { rig.engine->expire(); }) == "storage_error");
  rig.run_for(1s);
  rig.clock.advance(2h);
  for (int step = 0; step < 3; ++step) rig.engine->expire();
  CHECK(rig.count("SELECT count(*) FROM records") == 0);
  CHECK_FALSE(rig.has_alert("data_lost"));
}

TEST_CASE("damage: a write whose key leads to another record's row leaves that record alone") {
  Rig rig;
  rig.put("fruit/melon0");
  const std::size_t root = root_of(rig, "sqlite_autoindex_records_1");
  rig.stop(Stop::clean);
  flip_bit(rig.folder.database(), read_file(rig.folder.database()).find("melon0", root) + 5, 1);
  rig.start();
  const bool removes = GENERATE(false, true);
  CHECK(problem_code([&] { removes ? rig.remove("fruit/melon2") : void(rig.put("fruit/melon2")); }) == "storage_error");
  rig.run_for(1s);
  CHECK(find_record(*rig.store->readers().for_api(), {"fruit", "melon0"}).value().seq == Seq{1});
  CHECK_FALSE(rig.has_alert("data_lost"));
}

TEST_CASE("damage: a log that loses its first block is missed, however long its only commit is") {
  const TempFolder folder;
  const std::string path = folder.path() + "/long.db";
  Database database(path, Database::Access::read_write);
  database.script(R"(
    PRAGMA page_size = 1024; CREATE TABLE things (data); PRAGMA journal_mode = WAL;
    INSERT INTO things VALUES (randomblob(20000)))");
  const bool keeps_its_end = GENERATE(true, false);
  if (!keeps_its_end) std::filesystem::resize_file(path + "-wal", 12'000);
  zero_block_at(path + "-wal", 0);
  const WalScan scan = scan_wal(path, bytes_of_file(path), 1024, false);
  CHECK(scan.misleads);
  CHECK_FALSE(scan.damage.empty());
  CHECK(scan.pages.empty() != keeps_its_end);
}

TEST_CASE("damage: a record that its index hides loses no delayed delivery, and is not passed over by an erasure") {
  Rig rig;
  rig.destination("erp", R"({"delay":"20s"})");
  for (const char* id : {"apple", "melon", "peach"}) rig.put(std::string("fruit/") + id);
  rig.run_for(1s);
  const std::size_t root = root_of(rig, "sqlite_autoindex_records_1");
  rig.stop(Stop::clean);
  flip_bit(rig.folder.database(), read_file(rig.folder.database()).find("melon", root), 4);
  rig.start();
  SECTION("a delivery") {
    rig.run_for(30s, Rig::Duties::dispatch_alone);
    CHECK(distinct_arrivals(rig) == 3);
  }
  SECTION("an erasure") {
    const auto erase = [&] {
      write(rig.store->writer(), {.ops = {Op{.verb = Op::Verb::remove, .key = {"fruit", "melon"}, .erases = true}}});
    };
    CHECK(problem_code(erase) == "data_damaged");
    rig.run_for(1s);
    erase();
    CHECK(rig.count("SELECT count(*) FROM records") == 2);
  }
}

TEST_CASE("damage: no flipped bit in the index of records makes one up") {
  const auto before = static_cast<std::size_t>(GENERATE(range(1, 5)));
  const auto bit = static_cast<unsigned>(GENERATE(range(0, 5)));
  CAPTURE(before, bit);
  Rig rig;
  for (const char* id : {"apple", "melon", "peach"}) rig.put(std::string("fruit/") + id);
  const std::size_t root = root_of(rig, "sqlite_autoindex_records_1");
  rig.stop(Stop::clean);
  flip_bit(rig.folder.database(), read_file(rig.folder.database()).find("fruitmelon", root) - before, bit);
  rig.start();
  rig.scrub();
  rig.run_for(1s);
  CHECK(rig.count("SELECT count(*) FROM records") == 3);
  CHECK_FALSE(rig.has_alert("data_lost"));
}

TEST_CASE("damage: an update that was never owed is not said to be delivered once its old values are lost") {
  Rig rig;
  rig.destination("erp", R"({"when":"starts_matching"})");
  rig.put("things/1");
  const Seq update = rig.put("things/1");
  rig.run_for(2s);
  REQUIRE(distinct_arrivals(rig) == 1);
  rig.stop(Stop::clean);
  flip_bit(rig.folder.database(), offset_of(rig.folder.database(), R"("previous":{)") + 3);
  rig.start();
  rig.scrub();
  rig.run_for(2s);
  CHECK(rig.trace(update).state == DeliveryState::unconfirmed);
}

TEST_CASE("damage: a start just after a repair owes no event that is lost") {
  Rig rig;
  rig.destination("erp");
  rig.controls().pause("erp");
  rig.put_many(100, 1);
  rig.run_until_idle();
  rig.store->writer().write([](Transaction& transaction) { transaction.shrink_log_afterwards(); });
  const std::size_t at = offset_of(rig.folder.database(), R"({"n":50})");
  overwrite(rig.folder.database(), at - at % small_page_bytes, std::string(small_page_bytes, '\0'));
  rig.clock.advance(1min);
  rig.store->damage_signs().raise("A page is gone");
  rig.engine->repair();
  REQUIRE(rig.count("SELECT count(*) FROM damage WHERE lost") > 0);
  rig.restart(GENERATE(Stop::clean, Stop::kill));
  rig.run_until_idle();
  CHECK(rig.lane("erp").tally.pending == rig.count("SELECT count(*) FROM outbox WHERE about_record"));
}

TEST_CASE("damage: a row that is written again while damage hides it is mended to its later value") {
  Rig rig;
  const auto note_pruned = [&](int seq) {
    rig.store->writer().write([&](Transaction& transaction) {
      transaction.database().run("INSERT OR REPLACE INTO pruned_collections VALUES ('things', ?)", seq);
      transaction.shrink_log_afterwards();
    });
  };
  note_pruned(5);
  const std::size_t root = root_of(rig, "pruned_collections");
  flip_bit(rig.folder.database(), read_file(rig.folder.database()).find("things", root) + 5);
  rig.store->writer().write([](Transaction& transaction) { transaction.database().script("PRAGMA shrink_memory"); });
  note_pruned(7);
  REQUIRE(rig.count("SELECT count(*) FROM spares WHERE name = 'pruned_collections' AND instr(packed, 'things')") == 2);
  rig.restart(Stop::clean);
  CHECK(rig.count("SELECT sum(through_seq) FROM pruned_collections") == 7);
  CHECK(survey(*rig.store->readers().open_another()).findings.empty());
}

TEST_CASE("damage: no flipped bit in the index of repeating events keeps the scheduler busy") {
  const auto from_end = static_cast<std::size_t>(GENERATE(range(1, 4)));
  const auto bit = static_cast<unsigned>(GENERATE(range(0, 3)));
  CAPTURE(from_end, bit);
  Rig rig;
  rig.store->writer().write([](Transaction& transaction) {
    schedule_event(transaction,
                   {.key = "tick", .type = "tick", .data = JsonText::trusted("{}"), .rule = {.repeat = "0 22 * * *"}});
  });
  const std::size_t end = root_of(rig, "scheduled_repeats") + static_cast<std::size_t>(rig.count("PRAGMA page_size"));
  rig.stop(Stop::clean);
  flip_bit(rig.folder.database(), end - from_end, bit);
  rig.start();
  int steps = 0;
  problem_code([&] {
    while (steps < 20 && rig.engine->emit_scheduled() == 0ms) ++steps;
  });
  CHECK(steps < 20);
  rig.scrub();
  rig.run_for(1s);
  CHECK(has_repeats(*rig.store->readers().for_api()));
}

TEST_CASE("damage: a blob that has turned into text is found") {
  const std::string harm = GENERATE("UPDATE spares SET packed = CAST(packed AS TEXT) WHERE name = 'properties'",
                                    "UPDATE seen_messages SET digest = CAST(digest AS TEXT)");
  CAPTURE(harm);
  Rig rig;
  rig.store->writer().write([](Transaction& transaction) {
    transaction.database().run("INSERT INTO seen_messages VALUES (?, 1, ?)", Blob{"digest"},
                               checksum_of({1}, {"digest"}));
  });
  const auto is_sound = [&] { return survey(*rig.store->readers().open_another()).findings.empty(); };
  REQUIRE(is_sound());
  Database(rig.folder.database(), Database::Access::read_write).script(harm);
  CHECK_FALSE(is_sound());
  rig.scrub();
  rig.run_for(1s);
  CHECK(is_sound());
}

TEST_CASE("damage: lost progress is a loss only where a delay may have dropped something") {
  const bool delays = GENERATE(false, true);
  Rig rig;
  rig.destination("erp", delays ? R"({"delay":"20s"})" : "{}");
  Database(rig.folder.database(), Database::Access::read_write)
      .run("INSERT INTO settled SELECT id, 9, 1, 0 FROM destinations");
  rig.scrub();
  rig.run_for(1s);
  CHECK(rig.count("SELECT count(*) FROM damage") > 0);
  CHECK(rig.has_alert("data_lost") == delays);
}

TEST_CASE("restore: the box's last time outlasts the loss of the restored database") {
  Rig rig;
  const TempFolder stick;
  const std::string backup = stick.path() + "/backup.db";
  rig.put("things/1");
  rig.store->readers().open_another()->run("VACUUM INTO ?", backup);
  rig.clock.advance(48h);
  rig.put("things/2");
  const WallTime last = rig.clock.wall();
  rig.stop(Stop::clean);
  rig.clock.jump_wall(-last.time_since_epoch());
  const RestoreRequest request{backup, rig.folder, true, rig.clock.wall(), [](Database& /*database*/) {}};
  restore(request);
  remove_path(rig.folder.database());
  restore(request);
  rig.start();
  CHECK(rig.store->clock().wall() >= last);
}

}  // namespace outboxd::test
