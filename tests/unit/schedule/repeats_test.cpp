// Events that repeat or report, on a clock that the test moves. It starts at 09:26:53.120 UTC on 14 March 2027.

#include <fmt/core.h>

#include "model/limits.hpp"
#include "store/tables/outbox.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

using Stop = Rig::Stop;

constexpr const char* count_orders = R"({"collection":"orders"})";

class Shop : public Rig {
 public:
  using Rig::Rig;

  void schedule(const ScheduleRule& rule, const std::string& key = "day") {
    write(store->writer(), {.ops = {Op{.verb = Op::Verb::emit,
                                       .data = JsonView::trusted("{}"),
                                       .type = "day.ended",
                                       .timing = Timing{.rule = std::make_shared<ScheduleRule>(rule)},
                                       .scheduled_key = key}}});
  }

  void order(const std::string& id) { put("orders/" + id); }

  /// The events that go once that much more time has passed.
  std::vector<Event> after(Duration duration) {
    store->clock().read();
    clock.advance(duration);
    const Seq before = store->writer().last_seq();
    while (engine->emit_scheduled() == 0ms || engine->emit_reports() == 0ms) {
    }
    std::vector<Event> events;
    scan_entries(*store->readers().for_api(), before, [&](Entry entry) {
      events.push_back(std::move(entry.event));
      return true;
    });
    return events;
  }

  /// How many records the one report holds that goes by then.
  std::int64_t reported_after(Duration duration) {
    const auto events = after(duration);
    REQUIRE(events.size() == 1);
    return events.front().data()["items"].elements().at(0)["count"].integer().value();
  }

  void set_calendar(Duration step) {
    clock.advance(1s);
    clock.jump_wall(step);
    store->clock().read();
    clock.advance(1s);
  }

  std::string due() { return format_time(find_scheduled(*store->readers().for_api(), "day").value().deliver_at); }
};

}  // namespace

TEST_CASE("repeat: it goes once for each time, and once for all that the box was off for") {
  Shop shop;
  shop.schedule({"0 22 * * *"});
  CHECK(shop.after(12h + 33min).empty());
  CHECK(shop.after(7s).size() == 1);
  shop.restart(Stop::power_cut);
  CHECK(shop.after(23h + 55min).empty());

  // Its time comes by running time alone, before the days off have settled.
  shop.stop(Stop::clean);
  shop.clock.advance(3 * 24h + 10h);
  shop.start();
  CHECK(shop.after(0s).empty());
  // An application that schedules it at each start loses no time by that.
  shop.schedule({"0 22 * * *"});
  CHECK(shop.after(6min).size() == 1);
  CHECK(shop.after(10min).empty());
  CHECK(shop.due() == "2027-03-19T22:00:00.000Z");
}

TEST_CASE("repeat: a calendar that is set back repeats no time, and a wrong one does not silence it") {
  Shop shop;
  SECTION("set back after it went") {
    shop.schedule({"0 22 * * *"});
    CHECK(shop.after(12h + 34min).size() == 1);
    shop.set_calendar(-GENERATE(Duration(2min), Duration(9h)));
    CHECK(shop.after(11min).empty());
    CHECK(shop.after(10h).empty());
    CHECK(shop.due() == "2027-03-15T22:00:00.000Z");
  }
  SECTION("scheduled under a calendar that is put right in time") {
    shop.set_calendar(24h);
    shop.schedule({"0 22 * * *"});
    shop.set_calendar(-24h);
    CHECK(shop.after(0s).empty());
    CHECK(shop.due() == "2027-03-14T22:00:00.000Z");
  }
  SECTION("gone under a calendar that was long wrong") {
    const Duration error = GENERATE(30 * 24h, 2000 * 24h);
    shop.schedule({"0 22 * * *"});
    shop.set_calendar(error);
    shop.after(11min);
    CHECK(shop.after(24h).size() == 1);
    shop.restart(Stop::clean);
    shop.set_calendar(-error);
    CHECK(shop.after(11min).empty());
    CHECK(shop.due() == "2027-03-15T22:00:00.000Z");
    CHECK(shop.after(13h).size() == 1);
  }
}

TEST_CASE("report: records of its very millisecond, and those written while it is worked out, are in the next") {
  Shop shop;
  shop.order("old");
  shop.schedule({.repeat = "* * * * *", .report = count_orders});
  shop.clock.advance(6879ms);
  shop.order("just before");
  shop.clock.advance(1ms);
  shop.order("on the dot");
  Reporter reporter(*shop.store);
  const ReadyReport report = reporter.prepare().value();
  shop.order("meanwhile");
  reporter.send(report);
  CHECK(report.data.view()["items"].elements().at(0)["count"].integer() == 2);
  CHECK(report.data.view()["from"].string() == "2027-03-14T09:26:53.120Z");
  CHECK(report.data.view()["to"].string() == "2027-03-14T09:27:00Z");

  shop.clock.advance(1s);
  for (const char* id : {"old", "just before", "on the dot"}) shop.order(id);
  if (GENERATE(false, true)) {
    shop.settings.retention.events_age = 1ms;
    shop.restart(Stop::clean);
    shop.run_for(5s);
    shop.prune();
    REQUIRE(shop.status().pruned_through > report.cut.seq);
  }
  CHECK(shop.reported_after(1min) == 2);
  CHECK(shop.reported_after(1min) == 0);
}

TEST_CASE("report: each record is in one, whatever the calendar said when it was created") {
  Shop shop;
  shop.schedule({.repeat = "0 * * * *", .report = count_orders});
  shop.set_calendar(500 * 24h);
  shop.order("from the future");
  shop.set_calendar(-500 * 24h);
  shop.clock.advance(31min);
  shop.order("early");
  CHECK(shop.reported_after(3min) == 2);

  shop.set_calendar(-4min);
  shop.order("stamped before the last report");
  shop.order("the same, and changed");
  shop.clock.advance(1s);
  for (const char* id : {"from the future", "early", "the same, and changed"}) shop.order(id);
  CHECK(shop.reported_after(65min) == 2);
  CHECK(shop.reported_after(1h) == 0);
}

TEST_CASE("report: a late one whose last events were pruned shares no record with the next") {
  Shop shop({.retention = {.events_age = 1ms}});
  const auto prune_later = [&] {
    shop.clock.advance(1min);
    shop.run_for(1s);
    shop.prune();
  };
  shop.schedule({.repeat = "0 * * * *", .report = count_orders});
  shop.clock.advance(35min);
  shop.order("after its time");
  prune_later();
  const std::int64_t first = shop.reported_after(1min);
  shop.order("after its time");
  prune_later();
  CHECK(first + shop.reported_after(1h) == 1);
}

TEST_CASE("schedule: a delay of nothing ends at once, also under a calendar that has leapt") {
  Shop shop;
  shop.set_calendar(2 * Timeline::year);
  write(shop.store->writer(), {.ops = {Op{.verb = Op::Verb::emit,
                                          .data = JsonView::trusted("{}"),
                                          .type = "shift.ended",
                                          .timing = Timing{.delay = 0ms}}}});
  CHECK(shop.after(1ms).size() == 1);
}

TEST_CASE("report: one for the times that the box was off for holds nothing since the start") {
  Shop shop;
  shop.schedule({.repeat = "0 22 * * *", .report = count_orders});
  shop.order("before");
  shop.stop(Stop::clean);
  shop.clock.advance(2 * 24h + 12h + 28min);
  shop.start();
  shop.order("at five to ten");
  const auto events = shop.after(11min);
  REQUIRE(events.size() == 2);
  CHECK(events[0].data()["to"].string() == "2027-03-15T22:00:00Z");
  CHECK(events[1].data()["to"].string() == "2027-03-16T22:00:00Z");
  for (const Event& event : events) CHECK(event.data()["items"].elements().at(0)["count"].integer() == 1);
}

TEST_CASE("report: one that an erasure or a change overtakes is worked out again") {
  Shop shop;
  shop.order("1");
  shop.order("2");
  shop.schedule({.repeat = "* * * * *", .report = count_orders});
  shop.clock.advance(1min);
  Reporter reporter(*shop.store);
  const ReadyReport report = reporter.prepare().value();
  if (GENERATE(false, true)) {
    write(shop.store->writer(), {.ops = {Op{.verb = Op::Verb::remove, .key = {"orders", "1"}, .erases = true}}});
  } else {
    shop.remove("orders/1");
    shop.schedule({.repeat = "* * * * *", .report = R"({"collection":"orders","sum":["total"]})"});
  }
  reporter.send(report);
  CHECK(shop.reported_after(0s) == 1);
}

TEST_CASE("report: a key goes on from its last report, though it was withdrawn") {
  Shop shop;
  for (const std::int64_t count : {2, 1, 0}) {
    for (std::int64_t at = 0; at < count; ++at) shop.order(fmt::format("{}-{}", count, at));
    shop.schedule({.report = count_orders});
    CHECK(shop.reported_after(0s) == count);
  }
  shop.schedule({.report = count_orders}, "another");
  CHECK(shop.reported_after(0s) == 3);
}

TEST_CASE("report: one with too many groups goes without them, and says so") {
  Shop shop;
  shop.put_many(limits::groups_max + 1, limits::groups_max + 1);
  shop.schedule({.report = R"({"collection":"things","group_by":["@id"]})"});
  const Event event = shop.after(0s).at(0);
  CHECK(event.data()["items"].elements().at(0)["count"].integer() == limits::groups_max + 1);
  CHECK(event.data()["error"].string().find("groups") != std::string::npos);
}

}  // namespace outboxd::test
