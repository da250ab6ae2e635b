// Delays and scheduled events, on a clock that the test moves.

#include "schedule/scheduled.hpp"
#include "store/tables/outbox.hpp"
#include "support/catch.hpp"
#include "support/harm.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

using Stop = Rig::Stop;
using Seqs = std::vector<Seq>;

Seq store_order(Rig& rig, const std::string& id, std::string_view data) {
  return write(rig.store->writer(), {.ops = {Op{.key = {"orders", id}, .data = JsonView::trusted(data)}}}).front().seq;
}

void schedule(Rig& rig, const std::string& key, Duration delay, std::string_view data = "{}") {
  write(rig.store->writer(), {.ops = {Op{.verb = Op::Verb::emit,
                                         .data = JsonView::trusted(data),
                                         .type = "timer.rang",
                                         .subject = key,
                                         .timing = Timing{.delay = delay},
                                         .scheduled_key = key}}});
}

/// Lets time pass without a step for each second of it.
void skip(Rig& rig, Duration duration) {
  rig.run_for(0s);
  rig.clock.advance(duration);
  rig.run_for(0s);
}

}  // namespace

TEST_CASE("later: a delay ends on time whatever happens meanwhile, and is no backlog") {
  Rig rig;
  rig.destination("remind", R"({"delay":"2d"})");
  rig.put_many(3000, 3000);
  skip(rig, 24h);
  rig.controls().retry("remind");
  const int disaster = GENERATE(0, 1, 2, 3);
  disaster == 3 ? rig.lose_queue() : rig.restart(static_cast<Stop>(disaster));
  skip(rig, 10min);
  const auto commits = rig.store->writer().commits();
  skip(rig, 24h - 10min - 1ms);
  CHECK(rig.store->writer().commits() == commits);
  CHECK(rig.receiver.sends == 0);
  CHECK(rig.lane("remind").tally.pending == 0);
  CHECK(rig.lane("remind").tally.delayed == 3000);
  CHECK(rig.lane("remind").oldest_pending == 0s);
  CHECK(rig.engine->alerts().evaluate(rig.status()).empty());

  rig.controls().pause("remind");
  skip(rig, 1ms);
  CHECK(rig.lane("remind").tally.pending == 3000);
  skip(rig, 5s);
  CHECK(rig.lane("remind").oldest_pending == 5s);
  rig.controls().resume("remind");
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("remind").size() == 3000);
}

TEST_CASE("later: a destination that recovers is not probed or woken with what is delayed") {
  Rig rig;
  rig.destination("remind", R"({"delay":"1h"})");
  rig.receiver.answer(GENERATE(Verdict::unreachable, Verdict::unavailable));
  rig.put_many(20, 20);
  skip(rig, 59min);
  rig.put_many(40, 40);
  rig.run_for(10min, Rig::Duties::dispatch_alone);
  REQUIRE(rig.lane("remind").state == "failing");
  rig.receiver.answer(Verdict::delivered);
  rig.run_for(5min, Rig::Duties::dispatch_alone);
  CHECK(rig.receiver.seqs("remind").size() == 20);
  CHECK(rig.lane("remind").tally.delayed == 40);
}

TEST_CASE("later: what no longer matches is dropped, and its trace says why through a rebuild") {
  Rig rig;
  rig.destination("remind", R"({"delay":"1h","events":["orders.created"],"where":{"paid":false},"batch_size":10})");
  const Seq paid = store_order(rig, "1", R"({"paid":false})");
  const Seq gone = store_order(rig, "2", R"({"paid":false})");
  const Seq unpaid = store_order(rig, "3", R"({"paid":false})");
  store_order(rig, "1", R"({"paid":true})");
  rig.remove("orders/2");
  rig.run_until_idle();
  CHECK(rig.trace(unpaid).state == DeliveryState::delayed);
  CHECK(rig.trace(unpaid).next_attempt_at == rig.clock.wall() + 1h);
  rig.clock.advance(1h);
  rig.run_until_idle();
  for (int round = 0; round < 2; ++round, rig.lose_queue()) {
    CHECK(rig.trace(paid).state == DeliveryState::dropped);
    CHECK(rig.trace(paid).drop == Drop::no_longer_matches);
    CHECK(rig.trace(gone).drop == Drop::record_gone);
    CHECK(rig.trace(unpaid).state == DeliveryState::delivered);
    rig.engine->saver().save();
  }
  CHECK(rig.receiver.seqs("remind") == Seqs{unpaid});
}

TEST_CASE("later: a delivery goes only if its record has matched all the while, and is the same record") {
  const std::string ordering = GENERATE("subject", "strict", "none");
  // Before the relay has seen the door shut, or after.
  const int disaster = GENERATE(0, 1, 2, 3);
  CAPTURE(ordering, disaster);
  Rig rig({.retention = {.events_age = 1ms}});
  rig.destination("alarm",
                  R"({"delay":"4s","where":{"open":true},"when":"starts_matching","ordering":")" + ordering + "\"}");
  const Seq first = store_order(rig, "door", R"({"open":true})");
  store_order(rig, "hatch", R"({"open":true})");
  const Seq window = store_order(rig, "window", R"({"open":true})");
  skip(rig, 3s);
  store_order(rig, "door", R"({"open":false})");
  const Seq door = store_order(rig, "door", R"({"open":true})");
  rig.remove("orders/hatch");
  const Seq hatch = store_order(rig, "hatch", R"({"open":true})");
  store_order(rig, "window", R"({"open":true,"wide":true})");
  if (disaster == 1) rig.lose_queue();
  skip(rig, 10ms);
  CHECK(rig.trace(first).drop == Drop::no_longer_matches);
  CHECK(rig.engine->resender().replay("alarm", {.after = previous(first), .through = first}) == 0);
  if (disaster == 2) rig.restart(Stop::power_cut);
  if (disaster == 3) {
    rig.prune();
    rig.lose_queue();
  }
  skip(rig, 1s);
  CHECK(rig.receiver.seqs("alarm") == Seqs{window});
  skip(rig, 3s);
  CHECK(rig.receiver.seqs("alarm") == Seqs{window, door, hatch});
}

TEST_CASE("later: what was dropped while in flight stays dropped through a kill") {
  Rig rig;
  rig.destination("alarm", R"({"delay":"4s","where":{"open":true},"when":"starts_matching"})");
  rig.receiver.hold();
  store_order(rig, "door", R"({"open":true})");
  skip(rig, 4s);
  store_order(rig, "door", R"({"open":false})");
  const Seq again = store_order(rig, "door", R"({"open":true})");
  rig.run_until_idle();
  rig.receiver.answer(Verdict::delivered);
  rig.restart(Stop::kill);
  skip(rig, 4s);
  CHECK(rig.receiver.seqs("alarm") == Seqs{again});
}

TEST_CASE("later: a drop that a full disk keeps from being saved is no arrival") {
  Rig rig;
  rig.destination("remind", R"({"delay":"1h","events":["*.created"]})");
  const Seq dropped = rig.put("things/1");
  rig.remove("things/1");
  rig.run_until_idle();
  rig.disk.set_full(true, false);
  CHECK(rig.trace(dropped).state == DeliveryState::dropped);
}

TEST_CASE("later: a deletion is no reminder, unless it is asked for by name") {
  const auto [fields, is_sent] = GENERATE(table<std::string, bool>({
      {R"("where":{"paid":false})", false},
      {R"("where":{"paid":false},"events":["orders.*"])", false},
      {R"("where":{"paid":false},"events":["orders.*","orders.deleted"])", true},
      {R"("where":{"paid":false},"events":["*.deleted"])", true},
      {R"("where":{"paid":false},"when":"stops_matching")", true},
      {R"("events":["orders.*"])", true},
  }));
  CAPTURE(fields);
  Rig rig;
  rig.destination("remind", R"({"delay":"1h",)" + fields + "}");
  store_order(rig, "1", R"({"paid":false})");
  rig.remove("orders/1");
  const Seq deletion = rig.store->writer().last_seq();
  skip(rig, 1h);
  CHECK(rig.receiver.seqs("remind") == (is_sent ? Seqs{deletion} : Seqs{}));
}

TEST_CASE("later: a redrive and the notice of an erasure pass what is delayed, and a replay cuts no delay short") {
  Rig rig;
  rig.destination("remind", R"({"delay":"1h"})");
  rig.receiver.answer(Verdict::rejected);
  Seqs expected{rig.put("things/1"), rig.put("things/1")};
  skip(rig, 1h);
  REQUIRE(rig.lane("remind").dead == 2);
  rig.receiver.answer(Verdict::delivered);
  rig.controls().pause("remind");
  const Seq waiting = rig.put("things/1");
  rig.engine->resender().redrive({});
  rig.engine->resender().replay("remind", {.after = previous(waiting)});
  rig.store->writer().write([&](Transaction& transaction) {
    Fact notice = Fact::of_record({"things", "1"}, "deleted", JsonView::trusted("{}"));
    notice.erased = true;
    expected.push_back(transaction.append(notice).seq);
  });
  skip(rig, 10s);
  CHECK(rig.lane("remind").tally.pending == 3);
  CHECK(rig.lane("remind").oldest_pending == 10s);
  if (GENERATE(false, true)) rig.lose_queue();
  rig.controls().resume("remind");
  skip(rig, 1s);
  CHECK(rig.receiver.seqs("remind") == expected);

  rig.lose_queue();
  skip(rig, 1h);
  expected.insert(expected.end(), {waiting, waiting});
  CHECK(rig.receiver.seqs("remind") == expected);
}

TEST_CASE("later: a new delay counts for what waits, and without one it is still checked") {
  Rig rig;
  rig.destination("remind", R"({"delay":"1h","events":["*.created"]})");
  const Seq kept = rig.put("things/1");
  rig.put("things/2");
  rig.remove("things/2");
  rig.destination("remind", R"({"delay":"2h"})");
  skip(rig, 90min);
  CHECK(rig.receiver.sends == 0);
  CHECK(problem_code([&] { rig.destination("remind", R"({"ordering":"none"})"); }) == "destination_conflict");
  rig.destination("remind");
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("remind") == Seqs{kept});
}

TEST_CASE("later: time switched off counts, and a calendar that was far ahead holds up nothing newer") {
  Rig rig;
  rig.destination("remind", R"({"delay":"1h"})");
  const Seq first = rig.put("things/1");
  schedule(rig, "timer", 1h);
  rig.stop(Stop::clean);
  rig.clock.advance(1h);
  rig.start();
  for (const Duration wait : {Duration(10min - 1ms), 1ms}) {
    CHECK(rig.receiver.sends == 0);
    skip(rig, wait);
    while (rig.engine->emit_scheduled() == 0ms) {
    }
  }
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("remind") == Seqs{first});
  CHECK(rig.count("SELECT count(*) FROM scheduled") == 0);

  rig.clock.jump_wall(3650 * 24h);
  rig.put("things/2");
  rig.run_until_idle();
  rig.clock.jump_wall(-3650 * 24h);
  skip(rig, 30min);
  CHECK(rig.lane("remind").tally.delayed == 2);
  const Seq newer = rig.put("things/3");
  skip(rig, 1h);
  CHECK(rig.receiver.seqs("remind").size() == 4);
  CHECK(rig.receiver.seqs("remind").back() == newer);
}

TEST_CASE("later: setting the clock of a board that started in 1970 shortens no delay, nor that of a replay") {
  Rig rig;
  rig.destination("remind", R"({"delay":"2d","events":["things.*"]})");
  rig.stop(Stop::clean);
  const WallTime right = rig.clock.wall() + 100h;
  rig.clock.jump_wall(-rig.clock.wall().time_since_epoch());
  rig.start();
  rig.put("things/1");
  schedule(rig, "timer", 8h);
  skip(rig, 1h);
  rig.clock.jump_wall(right + 1h - rig.clock.wall());
  skip(rig, 1h);
  const auto shown = find_scheduled(*rig.store->readers().for_api(), "timer").value();
  CHECK(shown.corrected(*rig.store->clock().read().timeline).deliver_at == right + 8h);
  rig.engine->resender().replay("remind", {});

  for (const Duration wait : {Duration(6h - 1ms), 1ms}) {
    CHECK(rig.count("SELECT count(*) FROM scheduled") == 1);
    skip(rig, wait);
    while (rig.engine->emit_scheduled() == 0ms) {
    }
  }
  CHECK(rig.count("SELECT count(*) FROM scheduled") == 0);
  skip(rig, 40h - 1ms);
  CHECK(rig.receiver.sends == 0);
  skip(rig, 1ms);
  CHECK(rig.receiver.sends > 0);
}

TEST_CASE("later: a scheduled event costs no write until it is due, and goes out below the free-space floor") {
  Rig rig;
  schedule(rig, "timer", 1500ms);
  const auto commits = rig.store->writer().commits();
  CHECK(rig.engine->emit_scheduled() == 1s);
  rig.clock.advance(1499ms);
  CHECK(rig.engine->emit_scheduled() == 1ms);
  CHECK(rig.store->writer().commits() == commits);
  rig.free_bytes = 0;
  rig.clock.advance(1s);
  CHECK(problem_code([&] { schedule(rig, "another", 1s); }) == "disk_full");
  rig.engine->emit_scheduled();
  rig.restart(Stop::power_cut);
  rig.engine->emit_scheduled();
  CHECK(rig.count("SELECT count(*) FROM outbox WHERE type = 'timer.rang'") == 1);
}

TEST_CASE("damage: an altered scheduled event is named as lost and never sent, and the others go") {
  Rig rig;
  rig.destination("erp");
  schedule(rig, "harmed", 30 * 24h, R"("the harmed one")");
  schedule(rig, "whole", 30 * 24h);
  rig.stop(Stop::clean);
  flip_bit(rig.folder.database(), offset_of(rig.folder.database(), "the harmed one"));
  rig.start();
  if (GENERATE(false, true)) {
    rig.scrub();
    rig.run_for(5s);
    CHECK(rig.has_alert("data_lost"));
  }
  rig.clock.advance(30 * 24h);
  rig.engine->emit_scheduled();
  rig.run_for(5s);
  REQUIRE(rig.receiver.arrived["erp"].size() == 1);
  CHECK(rig.receiver.arrived["erp"].front().second == "whole");
  CHECK(rig.count(R"(SELECT count(*) FROM damage WHERE lost AND detail LIKE '%"harmed"%')") == 1);
}

TEST_CASE("damage: altered old values are left out, and their event is kept") {
  Rig rig;
  rig.destination("erp", R"({"include":["previous"],"events":["*.updated"]})");
  rig.controls().pause("erp");
  store_order(rig, "1", R"({"note":"old value"})");
  store_order(rig, "1", R"({"note":"new value"})");
  rig.stop(Stop::clean);
  const std::size_t at = offset_of(rig.folder.database(), R"("previous":{"note":"old)") + 20;
  flip_bit(rig.folder.database(), at);
  rig.start();
  std::vector<std::string> sent;
  rig.receiver.answer([&](const Send& send) {
    sent.emplace_back(send.event().json()["previous"].text());
    return Verdict::delivered;
  });
  rig.controls().resume("erp");
  rig.run_for(5s);
  CHECK(sent.at(0) == "null");
  CHECK(rig.count("SELECT count(*) FROM damage WHERE lost") == 0);
}

}  // namespace outboxd::test
