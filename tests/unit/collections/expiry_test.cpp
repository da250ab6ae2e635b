#include "collections/catalog.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

void declare(Rig& rig, const char* json) {
  const auto settings = CollectionSettings::read(JsonText::parse(json).view());
  rig.store->writer().write(
      [&](Transaction& transaction) { save_collection(transaction, "things", &settings, false); });
}

/// How many records are left once `passed` has gone by, and expiry has caught up.
std::int64_t left_after(Rig& rig, Duration passed) {
  rig.clock.advance(passed);
  while (rig.engine->expire() == 0ms) {
  }
  return rig.count("SELECT count(*) FROM records");
}

void switch_off_for(Rig& rig, Duration off) {
  rig.stop(Rig::Stop::clean);
  rig.clock.jump_wall(off);
  rig.start();
}

}  // namespace

TEST_CASE("expiry: counts from the last write, also one that changed nothing") {
  Rig rig;
  declare(rig, R"({"expire_after":"1h","indexes":[["text"]]})");
  const auto put_same = [&] {
    write(rig.store->writer(), {.ops = {Op{.key = {"things", "same"}, .data = JsonView::trusted("{}")}}});
  };
  rig.put("things/old");
  rig.put("things/updated");
  put_same();
  rig.put("others/kept");
  REQUIRE(left_after(rig, 30min) == 4);
  rig.put("things/updated");
  put_same();
  REQUIRE(left_after(rig, 30min) == 4);
  REQUIRE(left_after(rig, 1ms) == 3);
  REQUIRE(left_after(rig, 30min) == 1);
  CHECK(rig.count("SELECT (SELECT count(*) FROM lifetimes) + (SELECT count(*) FROM index_entries)") == 0);

  const auto commits = rig.store->writer().commits();
  left_after(rig, 48h);
  CHECK(rig.store->writer().commits() == commits);
}

TEST_CASE("expiry: a calendar that jumps removes nothing, and time off counts once it has settled") {
  Rig rig;
  declare(rig, R"({"expire_after":"7d"})");
  rig.put("things/1");
  SECTION("a jump while it runs, which the next start does not take for time off") {
    for (const Duration jump : {Duration(3650 * 24h), Duration(-7300 * 24h), Duration(72h)}) {
      rig.clock.jump_wall(jump);
      REQUIRE(left_after(rig, 0s) == 1);
    }
    rig.clock.jump_wall(3647 * 24h);
    rig.restart(Rig::Stop::kill);
    REQUIRE(left_after(rig, 7 * 24h - 1ms) == 1);
  }
  SECTION("a jump while it is off") {
    switch_off_for(rig, 400 * 24h);
    REQUIRE(left_after(rig, 7 * 24h - 1ms) == 1);
  }
  SECTION("off for longer than it lasts") {
    switch_off_for(rig, 30 * 24h);
    REQUIRE(left_after(rig, 10min - 1ms) == 1);
  }
  SECTION("nights off") {
    for (int day = 0; day < 7; ++day) {
      switch_off_for(rig, 14h);
      REQUIRE(left_after(rig, 10h) == 1);
    }
  }
  SECTION("idle time before a power cut") {
    left_after(rig, 48h);
    rig.restart(Rig::Stop::power_cut);
    REQUIRE(left_after(rig, 5 * 24h) == 1);
  }
  REQUIRE(left_after(rig, 1s) == 0);
}

TEST_CASE("expiry: a restart counts, however short the lifetime") {
  Rig rig;
  declare(rig, R"({"expire_after":"20s"})");
  rig.put("things/1");
  switch_off_for(rig, 30s);
  REQUIRE(left_after(rig, 0s) == 0);
}

TEST_CASE("expiry: records from before the setting have their true age, and taking it away keeps them") {
  Rig rig;
  rig.put_many(1200, 1200);
  rig.clock.advance(2h);
  rig.put("things/young");
  rig.clock.advance(10min);
  rig.clock.jump_wall(365 * 24h);
  rig.restart(Rig::Stop::clean);
  declare(rig, R"({"expire_after":"1h"})");
  rig.engine->expire();
  SECTION("left to finish") { REQUIRE(left_after(rig, 49min) == 1); }
  SECTION("taken away") {
    const auto left = rig.count("SELECT count(*) FROM records");
    declare(rig, "{}");
    REQUIRE(left_after(rig, 48h) == left);
    REQUIRE(rig.count("SELECT (SELECT count(*) FROM lifetimes) + (SELECT count(*) FROM expiries)") == 0);
  }
}

TEST_CASE("expiry: writes keep it going when its own steps get no turn") {
  Rig rig;
  declare(rig, R"({"expire_after":"3s"})");
  for (int second = 0; second < 30; ++second) {
    for (int each = 0; each < 5; ++each) rig.put("things/" + std::to_string(second * 5 + each));
    rig.clock.advance(1s);
    REQUIRE(rig.count("SELECT count(*) FROM records") <= 6 * 5);
  }
}

TEST_CASE("expiry: new records get their lifetimes many at a time, and go on time all the same") {
  Rig rig;
  declare(rig, R"({"expire_after":"1h"})");
  left_after(rig, 1s);
  for (int id = 0; id < 300; ++id) {
    rig.put("things/" + std::to_string(id * 7919 % 1000));
    left_after(rig, 1s);
  }
  REQUIRE(rig.count("SELECT count(*) FROM lifetimes") == 256);
  SECTION("left running") {}
  SECTION("killed") { rig.restart(Rig::Stop::kill); }
  SECTION("with the calendar set back") { rig.clock.jump_wall(-2min); }
  REQUIRE(left_after(rig, 0s) == 300);
  REQUIRE(left_after(rig, 55min) == 300);
  REQUIRE(left_after(rig, 290s) == 10);
  REQUIRE(left_after(rig, 11s) == 0);

  // The table is empty, so its rowids start again.
  rig.put("things/late");
  REQUIRE(left_after(rig, 1h) == 1);
  REQUIRE(left_after(rig, 1s) == 0);
}

TEST_CASE("expiry: a damaged lifetime costs no record") {
  Rig rig;
  declare(rig, R"({"expire_after":"1h"})");
  rig.put("things/1");
  REQUIRE(left_after(rig, 31min) == 1);
  rig.store->writer().write(
      [](Transaction& transaction) { transaction.database().run("UPDATE lifetimes SET began = began - (1 << 30)"); });
  REQUIRE(left_after(rig, 1s) == 1);
  REQUIRE(left_after(rig, 61min) == 0);
}

TEST_CASE("expiry: a record written just before a stop ages overnight, though the calendar has not") {
  Rig rig;
  declare(rig, R"({"expire_after":"12h"})");
  rig.put("things/evening");
  const WallTime evening = rig.clock.wall();
  switch_off_for(rig, GENERATE(false, true) ? 0ms : -evening.time_since_epoch());
  rig.put("things/morning");
  REQUIRE(left_after(rig, 1min) == 2);
  rig.clock.jump_wall(evening + 14h - rig.clock.wall());
  REQUIRE(left_after(rig, 0s) == 2);
  CHECK(left_after(rig, 11min) == 1);
  CHECK(rig.count("SELECT count(*) FROM records WHERE id = 'morning'") == 1);
}

}  // namespace outboxd::test
