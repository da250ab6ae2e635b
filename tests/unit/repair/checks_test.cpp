#include <fmt/core.h>

#include <set>

#include "base/text.hpp"
#include "collections/catalog.hpp"
#include "collections/sequence.hpp"
#include "repair/inspection.hpp"
#include "store/checksums/checked_tables.hpp"
#include "store/migrations.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/outbox.hpp"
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
  // A record that is written again has its lifetime at once.
  rig.put_many(3, 3);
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

TEST_CASE("checks: a scheduled event whose alarm is damaged goes on time") {
  Rig rig;
  const Op op{.verb = Op::Verb::emit, .type = "offer.ends", .timing = Timing{.delay = 1h}, .scheduled_key = "tea"};
  write(rig.store->writer(), {.ops = {op}});
  harm(rig, "UPDATE scheduled SET " + flipped("alarm", 40));
  rig.scrub();
  rig.run_for(2s);
  const auto left_after = [&](Duration wait) {
    rig.clock.advance(wait);
    while (rig.engine->emit_scheduled() == 0ms) {
    }
    return rig.count("SELECT count(*) FROM scheduled");
  };
  CHECK(left_after(0s) == 1);
  CHECK(left_after(1h) == 0);
}

TEST_CASE("checks: a digest that no longer leads to its row is found, and made again") {
  Rig rig;
  rig.destination("erp");
  rig.receiver.answer(Verdict::rejected);
  rig.put("things/1");
  rig.run_for(1s);
  rig.stop(Stop::clean);
  harm(rig, "UPDATE spares SET packed = CAST(x'40' || substr(packed, 2) AS BLOB) WHERE name = 'dead_letters'");
  CHECK_FALSE(passes_check(rig));
  rig.start();
  rig.scrub();
  rig.run_for(2s);
  CHECK(passes_check(rig));
  CHECK(rig.lane("erp").dead == 1);
}

TEST_CASE("checks: where the counter is lost, what was pruned past an owed event still counts as pruned") {
  Rig rig({.retention = {.events_age = 1ms}});
  rig.destination("erp", R"({"events":["owed.*"]})");
  rig.controls().pause("erp");
  rig.put("owed/1");
  const Seq pruned = rig.put("things/1");
  rig.put("owed/2");
  rig.run_for(1s);
  rig.prune();
  REQUIRE(rig.status().pruned_through == pruned);
  rig.stop(Stop::clean);
  harm(rig, "DELETE FROM counters WHERE name = 'pruned_through'");
  rig.start();
  CHECK(rig.status().pruned_through == pruned);
}

}  // namespace outboxd::test
