#include <fmt/core.h>

#include "repair/inspection.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/damage.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"
#include "store/tables/tail.hpp"
#include "support/catch.hpp"
#include "support/harm.hpp"
#include "support/rig.hpp"

namespace outboxd::test {
namespace {

void check_counters(Rig& rig) {
  const auto last_seq = rig.count("SELECT max(seq) FROM outbox");
  const auto bytes = rig.count("SELECT sum(bytes) FROM outbox");
  const auto records = rig.count("SELECT count(*) FROM records");
  CHECK(number(rig.store->writer().last_seq()) == last_seq);
  CHECK(rig.store->writer().events_bytes() == bytes);
  const auto database = rig.store->readers().open_another();
  CHECK(read_counter(*database, "last_seq") == last_seq);
  CHECK(read_counter(*database, "events_bytes") == bytes);
  std::int64_t counted = 0;
  for (const Collection& collection : list_collections(*database)) counted += collection.records;
  CHECK(counted == records);
  CHECK(survey(*database).findings.empty());
}

}  // namespace

TEST_CASE("entries: the bytes that an event's parts give are fixed") {
  const Fact fact = Fact::of_record({"orders", "a\"/é"}, "created", JsonView::trusted(R"({"total":1.50})"));
  CHECK(Event::make(fact, Seq{33}, 1025, WallTime(1800000000123ms), "till \"1\"").body ==
        R"({"id":"evt_000000000110000000000101","seq":33,"type":"orders.created",)"
        R"("timestamp":"2027-01-15T08:00:00.123Z","source":"till \"1\"","subject":"orders/a\"/é",)"
        R"("collection":"orders","record_id":"a\"/é","data":{"total":1.50}})");
}

TEST_CASE("entries: the relay is handed what the outbox holds, and nothing that was rolled back") {
  Rig rig;
  Writer& writer = rig.store->writer();
  rig.put("things/1");
  const auto fail_late = [](Transaction& transaction) {
    transaction.append({"never.was", std::nullopt, false, JsonView::trusted("{}")});
    throw Problem(code::bad_request, "No");
  };
  CHECK(problem_code([&] { writer.write(fail_late); }) == "bad_request");
  rig.put("things/1");
  const std::vector<Entry> handed = writer.take_committed(Seq{});
  REQUIRE(handed.size() == 2);
  for (const Entry& entry : handed) {
    const Entry stored = find_entry(*rig.store->readers().for_api(), entry.seq).value();
    CHECK(checksum_of(stored) == checksum_of(entry));
    CHECK(stored.event.change == entry.event.change);
  }
  CHECK(rig.count("SELECT count(*) FROM outbox WHERE body IS NULL AND type IN ('c', 'u')") == 2);
}

TEST_CASE("entries: counters are exact with a tail of any length, also after a kill") {
  Rig rig;
  SeededRandom dice(7);
  int tails = 0;
  for (int step = 0; step < 150; ++step) {
    const std::string subject = fmt::format("c{}/{}", dice.next() % 3, dice.next() % 12);
    const auto draw = dice.next() % 20;
    if (draw < 2) problem_code([&] { rig.remove(subject); });
    rig.put(draw < 2 ? "other/1" : subject);
    tails += Tail::read(*rig.store->readers().for_api()).last_seq != Seq{} ? 1 : 0;
    if (draw == 2) {
      rig.stop_as_it_is();
      rig.start();
    }
    check_counters(rig);
  }
  CHECK(tails > 50);
}

TEST_CASE("entries: the loss of an uncounted tail is listed, and none of its seqs is given again") {
  Rig rig;
  rig.put_many(200, 200);
  Seq last{};
  for (int n = 0; n < 5; ++n) last = rig.put(fmt::format("things/final{}", n));
  REQUIRE(Tail::read(*rig.store->readers().for_api()).last_seq == last);
  rig.stop_as_it_is();
  // Closing it folds the log in.
  Database(rig.folder.database(), Database::Access::read_write).script("PRAGMA wal_checkpoint(TRUNCATE)");
  const std::size_t at = offset_of(rig.folder.database(), "cthings/final4");
  if (GENERATE(true, false)) {
    overwrite(rig.folder.database(), at - at % 1024, std::string(1024, '\0'));
  } else {
    Database(rig.folder.database(), Database::Access::read_write).run("DELETE FROM outbox WHERE seq = ?", last);
  }

  rig.start();
  CHECK(rig.store->writer().last_seq() >= last);
  bool is_listed = false;
  scan_damage(*rig.store->readers().for_api(), 0, [&](const Damage& damage) {
    is_listed = is_listed || (damage.events && damage.events->first <= last && last <= damage.events->second);
    return true;
  });
  CHECK(is_listed);
  CHECK(list_collections(*rig.store->readers().for_api()).at(0).records == 205);
}

TEST_CASE("entries: one whose seq is damaged is put back, and nothing is taken for lost") {
  Rig rig;
  rig.put_many(5, 5);
  rig.stop(Rig::Stop::clean);
  Database(rig.folder.database(), Database::Access::read_write)
      .script("UPDATE outbox SET seq = 5 + (1 << 20) WHERE seq = 5");
  rig.start();
  CHECK(find_entry(*rig.store->readers().for_api(), Seq{5}).value().event.subject == "things/4");
  CHECK_FALSE(rig.has_alert("data_lost"));
  check_counters(rig);
}

}  // namespace outboxd::test
