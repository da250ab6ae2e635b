// No outage makes a dead letter, and an event is blamed only on evidence.

#include "support/catch.hpp"
#include "support/rig.hpp"

namespace outboxd::test {
namespace {

void fail_only(Rig& rig, Seq bad) {
  rig.receiver.answer(
      [bad](const Send& send) { return send.event().seq == bad ? Verdict::failed : Verdict::delivered; });
}

int attempts_of_first(Rig& rig) {
  return rig.view().list_owed({.destination = "erp", .limit = 1}).at(0).trace.attempt_count;
}

}  // namespace

TEST_CASE("an outage longer than the retry budget kills nothing, and all arrive by themselves in order") {
  // A 502, 503 or 401; a 500, 404, 302 or a connection closed unanswered; a hang.
  const auto verdict =
      GENERATE(std::optional(Verdict::unavailable), std::optional(Verdict::failed), std::optional<Verdict>());
  const auto [owed, subjects] = GENERATE(table<int, int>({{1, 1}, {3, 3}, {3, 1}, {1000, 1000}, {1000, 1}}));
  CAPTURE(verdict ? name_of(*verdict) : "hang", owed, subjects);
  Rig rig;
  rig.destination("erp");
  verdict ? rig.receiver.answer(*verdict) : rig.receiver.hold();
  rig.put_many(owed, subjects);
  rig.run_for(7h, Rig::Duties::dispatch_alone);
  rig.restart(Rig::Stop::clean);
  CHECK(rig.lane("erp").state == "failing");
  CHECK(rig.has_alert("destination_failing"));

  rig.receiver.answer(Verdict::delivered);
  rig.run_for(owed == subjects && owed > 3 ? 1h : 4min, Rig::Duties::dispatch_alone);
  CHECK(rig.lane("erp").dead == 0);
  CHECK(rig.lane("erp").state == "ok");
  CHECK(std::ssize(rig.receiver.arrived["erp"]) == owed);
  CHECK(rig.receiver.is_in_order("erp"));
}

TEST_CASE("a bad event is held until a later good one is accepted, and then dies at once") {
  Rig rig;
  rig.destination("erp", R"({"retry":{"max_attempts":2,"patience":"1d"}})");
  fail_only(rig, rig.put("a/bad"));
  rig.put("a/earlier");
  rig.run_for(10min);
  const int way = GENERATE(0, 1, 2, 3);
  way < 3 ? rig.restart(static_cast<Rig::Stop>(way)) : rig.lose_queue();
  rig.run_for(10min);
  CHECK(rig.lane("erp").tally.held == 1);
  CHECK(attempts_of_first(rig) == 2);

  rig.put("a/later");
  rig.run_until_idle();
  CHECK(rig.lane("erp").dead == 1);
  CHECK(rig.lane("erp").state == "ok");
  CHECK(rig.lane("erp").tally.held == 0);
}

TEST_CASE("a receiver that takes one request and falls over again kills few of the held") {
  const auto [relapse, dead_max] = GENERATE(table<Verdict, int>({{Verdict::unavailable, 5}, {Verdict::failed, 100}}));
  Rig rig;
  rig.destination("erp", R"({"retry":{"max_attempts":1,"patience":"1d"}})");
  rig.receiver.answer(Verdict::failed);
  rig.put_many(300, 300);
  rig.run_until_idle();
  rig.receiver.answer([relapse = relapse, first = true](const Send& /*send*/) mutable {
    return std::exchange(first, false) ? Verdict::delivered : relapse;
  });
  rig.run_for(10min, Rig::Duties::dispatch_alone);
  CHECK(rig.lane("erp").tally.delivered == 1);
  CHECK(rig.lane("erp").dead <= dead_max);
}

TEST_CASE("under a slow rate limit a held event keeps no good one waiting, and is still shown up") {
  Rig rig;
  rig.destination("erp", R"({"rate_limit":"1/5m","retry":{"max_attempts":1,"patience":"1d"}})");
  fail_only(rig, rig.put("a/bad"));
  rig.run_for(2min);
  const Seq good = rig.put("a/good");
  rig.run_for(4min);
  CHECK(rig.receiver.seqs("erp") == std::vector{good});
  rig.run_for(5min);
  CHECK(rig.lane("erp").dead == 1);
}

TEST_CASE("a removal that an index takes is no evidence against a document that it cannot store") {
  Rig rig;
  rig.destination("erp", R"({"kind":"scripted_index","retry":{"max_attempts":1,"patience":"1d"}})");
  rig.put("a/old");
  rig.run_until_idle();
  rig.receiver.answer(
      [](const Send& send) { return send.batch.front().document->data ? Verdict::unavailable : Verdict::delivered; });
  rig.put("a/new");
  rig.run_for(1s);
  rig.remove("a/old");
  rig.run_for(5min);
  CHECK(rig.lane("erp").tally.delivered == 2);
  CHECK(rig.lane("erp").dead == 0);
}

TEST_CASE("a request that left before the attempts ran out is no evidence, however late it is accepted") {
  Rig rig;
  rig.destination("erp", R"({"retry":{"max_attempts":1,"patience":"1d"}})");
  rig.receiver.hold();
  rig.put_many(2, 2);
  rig.run_until_idle();
  rig.receiver.reply(rig.receiver.held.front(), Verdict::failed);
  rig.run_until_idle();
  rig.clock.advance(1s);
  rig.receiver.reply(rig.receiver.held.back(), Verdict::delivered);
  rig.receiver.answer(Verdict::failed);
  rig.run_for(1h);
  CHECK(rig.lane("erp").dead == 0);
}

TEST_CASE("a held delivery is tried no slower than the cap, stays failing meanwhile, and dies when patience ends") {
  Rig rig;
  rig.destination("erp", R"({"ordering":"strict","retry":{"cap":"20s","max_attempts":1,"patience":"1h"}})");
  const Seq bad = rig.put("a/1");
  const Seq good = rig.put("a/2");
  rig.receiver.hold();
  rig.run_until_idle();
  for (int round = 0; round < 3; ++round) {
    rig.receiver.reply(std::exchange(rig.receiver.held, {}).front(), Verdict::failed);
    rig.run_for(20s);
    REQUIRE(rig.receiver.held.size() == 1);
    CHECK(rig.lane("erp").state == "failing");
    CHECK(rig.lane("erp").last_error == "failed");
  }
  fail_only(rig, bad);
  rig.run_for(58min);
  CHECK(rig.lane("erp").dead == 0);
  rig.run_for(1min);
  CHECK(rig.lane("erp").dead == 1);
  CHECK(rig.receiver.seqs("erp") == std::vector{good});
}

TEST_CASE("what spends no attempt never kills, also past patience; a rejection kills a held delivery at once") {
  Rig rig;
  rig.destination("erp", R"({"retry":{"max_attempts":1,"patience":"10m"}})");
  rig.receiver.answer(Verdict::failed);
  rig.put("a/1");
  rig.run_for(1min);
  rig.receiver.answer(GENERATE(Verdict::unreachable, Verdict::throttled));
  rig.run_for(1h);
  CHECK(rig.lane("erp").dead == 0);
  rig.receiver.answer(Verdict::rejected);
  rig.run_for(1min);
  CHECK(rig.lane("erp").dead == 1);
}

TEST_CASE("every retry wait ends when the destination works again") {
  Rig rig;
  const auto [owed, attempts] = GENERATE(table<int, int>({{3, 12}, {3000, 12}, {20, 5}}));
  rig.destination("erp", R"({"batch_size":8,"retry":{"base":"1h","max_attempts":)" + std::to_string(attempts) + "}}");
  rig.receiver.answer(Verdict::failed);
  rig.put_many(owed, owed);
  rig.run_for(1min);
  rig.restart(Rig::Stop::kill);
  rig.receiver.answer(Verdict::delivered);
  rig.put("a/new");
  rig.run_until_idle();
  CHECK(rig.lane("erp").tally.delivered == owed + 1);
}

TEST_CASE("bad events among good ones are not hammered by wakes") {
  Rig rig;
  rig.destination("erp", R"({"retry":{"base":"1h"}})");
  rig.receiver.answer(
      [](const Send& send) { return number(send.event().seq) % 3 == 0 ? Verdict::delivered : Verdict::failed; });
  for (int each = 0; each < 600; ++each) {
    rig.put("things/" + std::to_string(each));
    rig.run_for(100ms, Rig::Duties::dispatch_alone);
  }
  CHECK(rig.lane("erp").tally.delivered == 200);
  CHECK(rig.receiver.sends < 600 + 60 + 400);
  CHECK(attempts_of_first(rig) == 1);
}

TEST_CASE("the retry action tries each delivery once, and spends attempts only without patience") {
  const bool patient = GENERATE(true, false);
  Rig rig;
  rig.destination("erp", patient ? R"({"batch_size":2})" : R"({"batch_size":2,"retry":{"patience":"0s"}})");
  rig.receiver.answer(Verdict::failed);
  rig.put_many(3, 3);
  rig.run_until_idle();
  for (int call = 0; call < 11; ++call) {
    const int before = rig.receiver.sends;
    rig.controls().retry("erp");
    if (call == 5) rig.restart(Rig::Stop::power_cut);
    rig.run_until_idle();
    CHECK(rig.receiver.sends == before + 3);
  }
  CHECK(rig.lane("erp").dead == (patient ? 0 : 3));
  if (patient) CHECK(attempts_of_first(rig) == 1);
}

TEST_CASE("a destination that is owed nothing does not stay failing") {
  Rig rig({.alerts = {.failing_for = 1min}});
  rig.destination("erp");
  rig.receiver.answer(Verdict::unreachable);
  rig.put("a/1");
  rig.run_for(1h);
  CHECK(rig.has_alert("destination_failing"));
  rig.controls().discard({"erp"});
  rig.run_for(11s);
  CHECK(rig.lane("erp").state == "ok");

  rig.put("a/2");
  rig.run_for(1s);
  CHECK(rig.lane("erp").state == "failing");
  CHECK_FALSE(rig.has_alert("destination_failing"));
}

}  // namespace outboxd::test
