#include "store/tables/records.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"

namespace outboxd::test {

TEST_CASE("saturation: read pool exhausted") {
  Rig rig;
  rig.destination("erp");
  rig.controls().pause("erp");
  rig.put("things/1");
  rig.run_until_idle();
  rig.controls().resume("erp");
  {
    std::vector<ReadPool::Lease> leases;
    while (!rig.store->readers().is_exhausted()) leases.push_back(rig.store->readers().for_lanes());
    rig.put("things/2");
    rig.run_until_idle();
    CHECK(rig.receiver.sends == 0);
    CHECK(rig.lane("erp").tally.pending == 1);
    CHECK(rig.status().state == "saturated");
    CHECK(find_record(*rig.store->readers().for_api(), {"things", "1"}));
  }
  rig.run_for(1s);
  CHECK(rig.receiver.seqs("erp") == std::vector{Seq{1}, Seq{2}});
  CHECK(rig.status().state == "normal");
}

TEST_CASE("deliveries keep connections of their own while requests and duties hold all of theirs") {
  Rig rig;
  rig.destination("erp");
  rig.controls().pause("erp");
  rig.put("things/1");
  rig.run_until_idle();
  rig.controls().resume("erp");
  ReadPool& readers = rig.store->readers();
  const auto borrow = GENERATE(&ReadPool::for_api, &ReadPool::for_worker);
  std::vector<ReadPool::Lease> leases;
  while (!readers.is_exhausted()) leases.push_back((readers.*borrow)());
  rig.put("things/2");
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("erp") == std::vector{Seq{1}, Seq{2}});
}

TEST_CASE("saturation: all workers busy") {
  Rig rig({}, true);
  for (int hook = 0; hook < 8; ++hook) rig.destination("hook" + std::to_string(hook), R"({"concurrency":256})");
  rig.receiver.hold();
  rig.put_many(400, 400);
  rig.run_until_idle();
  CHECK(rig.receiver.held.size() >= Budget::pool.requests);
  CHECK(rig.receiver.held.size() <= Budget::pool.requests + Budget::all_shares.requests);
  CHECK(rig.status().state == "saturated");

  rig.put("late/comer");
  rig.run_until_idle();
  CHECK(rig.search("comer") == std::vector<std::string>{"late/comer"});

  rig.receiver.answer(Verdict::delivered);
  for (const Send& send : rig.receiver.held) rig.receiver.reply(send, Verdict::delivered);
  rig.run_until_idle();
  CHECK(rig.lane("hook7").tally.delivered == 401);
  CHECK(rig.status().state == "normal");
}

TEST_CASE("saturation: endpoint answers 429") {
  Rig rig;
  rig.destination("erp", R"({"retry":{"max_attempts":1},"cooldown":"5m"})");
  rig.receiver.hold();
  rig.put_many(2, 2);
  rig.run_until_idle();
  rig.receiver.reply(rig.receiver.held.front(), Verdict::throttled, 40s);
  // This one was in flight already, and lifts nothing.
  rig.receiver.reply(rig.receiver.held.back(), Verdict::delivered);

  std::vector<Seq> sent;
  rig.receiver.on_send = [&](const Send& send) {
    sent.push_back(send.event().seq);
    rig.receiver.reply(send, send.event().seq == Seq{1} ? Verdict::throttled : Verdict::delivered, 40s);
  };
  rig.run_until_idle();
  const Seq later = rig.put("things/later");
  rig.run_for(40s);
  CHECK(sent.empty());
  CHECK(rig.lane("erp").state == "throttled");
  CHECK(rig.lane("erp").failing_since);

  rig.run_for(259s);
  CHECK(sent == std::vector(7, Seq{1}));
  rig.run_for(30s);
  CHECK(sent.at(7) == later);
  rig.run_for(24h);
  CHECK(rig.lane("erp").dead == 0);
  CHECK(rig.lane("erp").tally.pending == 1);
}

TEST_CASE("saturation: disk full, by injection") {
  Rig rig;
  rig.destination("erp");
  rig.put("things/1");
  rig.disk.set_full(true, true);
  CHECK(problem_code([&] { rig.put("things/2"); }) == "disk_full");
  CHECK(rig.count("SELECT count(*) FROM records") == 1);
  CHECK(rig.count("SELECT count(*) FROM outbox") == 1);
  CHECK(rig.has_alert("writes_refused"));
  CHECK_FALSE(path_exists(rig.folder.path + "/ballast"));

  for (const Duration interval : {2s, 4s, 8s, 16s, 32s, 60s, 60s}) {
    REQUIRE(rig.run_until_idle() == interval);
    rig.clock.advance(interval);
  }
  rig.disk.set_full(false, false);
  rig.run_for(1s);
  CHECK(rig.status().state == "normal");
  rig.put("things/2");
  rig.run_for(1s);
  CHECK(rig.lane("erp").tally.delivered == 2);
  CHECK(path_exists(rig.folder.path + "/ballast"));
}

TEST_CASE("lanes stop while outcomes cannot be saved") {
  Rig rig;
  rig.destination("erp", R"({"rate_limit":"1/s"})");
  rig.put_many(50, 50);
  rig.disk.set_full(true, false);
  rig.run_for(10s);
  CHECK(rig.receiver.sends == 1);
  rig.disk.set_full(false, false);
  rig.run_for(1min);
  rig.run_for(1min);
  CHECK(rig.receiver.sends == 50);
}

TEST_CASE("below the floor writes are refused, deliveries go on, and settled events of any age are pruned") {
  Rig rig;
  rig.destination("erp");
  rig.put_many(100, 100);
  rig.free_bytes = 63 * mib;
  CHECK(problem_code([&] { rig.put("things/1"); }) == "disk_full");
  rig.run_for(1s);
  CHECK(rig.lane("erp").tally.delivered == 100);
  CHECK(rig.has_alert("disk_low"));
  rig.prune();
  CHECK(rig.count("SELECT count(*) FROM outbox") == 0);

  rig.free_bytes = gib;
  rig.restart(Rig::Stop::kill);
  CHECK(rig.put("things/1") > Seq{100});
}

TEST_CASE("a surge that the relay has not reached raises events_backlog, which then clears") {
  Rig rig;
  rig.destination("erp");
  rig.destination("alarm", R"({"events":["outboxd.alert.*"],"where":{"name":"events_backlog"}})");
  rig.put_many(1001, 10);
  rig.engine->keep_house();
  CHECK(rig.has_alert("events_backlog"));
  CHECK(rig.status().state == "saturated");
  rig.run_for(2s);
  CHECK_FALSE(rig.has_alert("events_backlog"));
  CHECK(rig.receiver.arrived["alarm"].size() == 2);
}

TEST_CASE("saturation: job timeout, CPU saturated") {
  Rig rig;
  rig.destination("stuck", R"({"timeout":"2s"})");
  rig.destination("sound");
  rig.receiver.on_send = [&](const Send& send) {
    send.destination == "stuck" ? rig.receiver.held.push_back(send) : rig.receiver.reply(send, Verdict::delivered);
  };
  rig.put("things/1");
  rig.run_until_idle();
  CHECK(rig.lane("sound").tally.delivered == 1);
  rig.run_for(3s);
  CHECK(rig.receiver.cancels == 1);
  CHECK(rig.lane("stuck").last_error == "Timed out after 2s");

  // An answer that comes after the cancel counts for nothing.
  rig.receiver.held.front().done({{Verdict::rejected}});
  rig.receiver.answer(Verdict::delivered);
  rig.run_for(34s);
  CHECK(rig.lane("stuck").tally.delivered == 1);
  CHECK(rig.lane("stuck").dead == 0);
}

}  // namespace outboxd::test
