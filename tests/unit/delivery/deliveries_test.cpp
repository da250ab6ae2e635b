#include "support/catch.hpp"
#include "support/rig.hpp"

namespace outboxd::test {

using Stop = Rig::Stop;

TEST_CASE("a week offline, or of 502s, makes no dead letter, and all arrive afterwards in order") {
  Rig rig;
  rig.destination("erp");
  rig.receiver.answer(GENERATE(Verdict::unreachable, Verdict::unavailable));
  for (int day = 0; day < 7; ++day) {
    rig.put_many(day == 0 ? 40'000 : 10'000, 5000);
    rig.run_for(24h);
  }
  CHECK(rig.lane("erp").state == "failing");
  CHECK(rig.lane("erp").tally.pending == 100'000);
  CHECK(rig.receiver.sends < 7 * 24 * 60 + 30);

  rig.receiver.answer(Verdict::delivered);
  rig.run_for(1min);
  CHECK(rig.lane("erp").dead == 0);
  CHECK(rig.lane("erp").state == "ok");
  CHECK(rig.receiver.arrived["erp"].size() == 100'000);
  CHECK(rig.receiver.is_in_order("erp"));
}

TEST_CASE("bad events hold back no others, and die after exactly max_attempts") {
  const bool alternate = GENERATE(true, false);
  const auto is_bad = [=](Seq seq) {
    return alternate ? number(seq) % 2 == 0 : number(seq) <= 100 || number(seq) > 110;
  };
  const int good = alternate ? 105 : 10;
  Rig rig;
  rig.destination("erp", R"({"retry":{"max_attempts":4}})");
  std::map<Seq, int> tries;
  rig.receiver.answer([&](const Send& send) {
    ++tries[send.event().seq];
    return is_bad(send.event().seq) ? Verdict::failed : Verdict::delivered;
  });
  rig.put_many(210, 210);
  rig.run_until_idle();
  CHECK(rig.lane("erp").tally.delivered == good);

  rig.run_for(1h);
  CHECK(rig.lane("erp").dead == 210 - good);
  for (const auto& [seq, count] : tries) REQUIRE(count == (is_bad(seq) ? 4 : 1));
}

TEST_CASE("a receiver that allows ten requests a second gets close to ten") {
  const bool with_bad_events = GENERATE(false, true);
  Rig rig;
  rig.destination("erp");
  std::map<std::int64_t, int> taken_by_second;
  int taken = 0;
  rig.receiver.on_send = [&](const Send& send) {
    if (++taken_by_second[millis(send.at) / 1000] > 10) return rig.receiver.reply(send, Verdict::throttled, 1s);
    ++taken;
    rig.receiver.reply(send,
                       with_bad_events && number(send.event().seq) % 3 == 0 ? Verdict::failed : Verdict::delivered);
  };
  rig.put_many(2000, 2000);
  rig.run_for(60s);
  CHECK(taken >= 590);
  CHECK(rig.lane("erp").dead == 0);
}

TEST_CASE("probes double from a second to a minute, and alternate between the oldest and the newest") {
  Rig rig;
  rig.destination("erp", R"({"concurrency":1})");
  std::vector<std::int64_t> times;
  std::vector<std::int64_t> seqs;
  rig.receiver.answer([&](const Send& send) {
    times.push_back(millis(send.at) / 1000);
    seqs.push_back(number(send.event().seq));
    return Verdict::unreachable;
  });
  rig.put_many(50, 50);
  rig.run_for(200s);
  CHECK(times == std::vector<std::int64_t>{0, 1, 3, 7, 15, 31, 63, 123, 183});
  CHECK(seqs == std::vector<std::int64_t>{1, 50, 2, 50, 3, 50, 4, 50, 5});
}

TEST_CASE("a retry holds back only its own subject, or under strict ordering everything") {
  Rig rig;
  rig.destination("subject");
  rig.destination("strict", R"({"ordering":"strict","retry":{"patience":"0s"}})");
  rig.destination("none", R"({"ordering":"none"})");
  rig.receiver.answer(
      [](const Send& send) { return send.event().seq == Seq{1} ? Verdict::failed : Verdict::delivered; });
  for (const char* subject : {"a/1", "a/1", "a/2"}) rig.put(subject);
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("subject") == std::vector{Seq{3}});
  CHECK(rig.receiver.seqs("none") == std::vector{Seq{2}, Seq{3}});
  CHECK(rig.receiver.seqs("strict").empty());
  CHECK_THAT(rig.lane("strict").reason.value(), Catch::Contains("strict ordering"));

  rig.run_for(24h, Rig::Duties::dispatch_alone);
  CHECK(rig.lane("strict").dead == 1);
  CHECK(rig.receiver.seqs("strict") == std::vector{Seq{2}, Seq{3}});
}

TEST_CASE("a batch that fails is split, so that only the guilty pay") {
  Rig rig;
  rig.destination("erp", R"({"batch_size":64,"retry":{"max_attempts":1}})");
  const Verdict verdict = GENERATE(Verdict::rejected, Verdict::failed);
  const int subjects = GENERATE(1, 7, 200);
  rig.receiver.answer([&](const Send& send) {
    const bool guilty =
        std::ranges::any_of(send.batch, [](const Delivery& each) { return number(each.event->seq) % 90 == 0; });
    return guilty ? verdict : Verdict::delivered;
  });
  rig.put_many(200, subjects);
  rig.run_until_idle();
  CHECK(rig.lane("erp").dead == 2);
  CHECK(rig.receiver.arrived["erp"].size() == 198);
  CHECK(rig.receiver.is_in_order("erp"));
  CHECK(rig.receiver.sends < 80);
}

TEST_CASE("attempts, snoozes, pauses and rate windows survive any stop") {
  Rig rig;
  rig.destination("retrying", R"({"retry":{"max_attempts":2}})");
  rig.destination("snoozed");
  rig.destination("gone");
  rig.destination("limited", R"({"rate_limit":"1/h"})");
  std::map<std::string, int> sends;
  rig.receiver.on_send = [&](const Send& send) {
    ++sends[send.destination];
    const std::map<std::string, Verdict> verdicts{{"retrying", Verdict::failed},
                                                  {"snoozed", Verdict::throttled},
                                                  {"gone", Verdict::gone},
                                                  {"limited", Verdict::delivered}};
    rig.receiver.reply(send, verdicts.at(send.destination), 10min);
  };
  rig.put("a/1");
  rig.put("a/1");
  rig.run_for(2s);
  const int way = GENERATE(0, 1, 2, 3);
  way < 3 ? rig.restart(static_cast<Stop>(way)) : rig.lose_queue();
  rig.run_for(20s);
  CHECK(sends == std::map<std::string, int>{{"retrying", 1}, {"snoozed", 1}, {"gone", 1}, {"limited", 1}});
  CHECK(rig.lane("snoozed").state == "throttled");
  CHECK(rig.lane("gone").state == "paused");
  rig.run_for(15s);
  CHECK(rig.lane("retrying").dead == 1);
}

TEST_CASE("an index gets one write for any number of changes, and a change during that write is not swallowed") {
  Rig rig;
  rig.destination("index", R"({"kind":"scripted_index"})");
  rig.controls().pause("index");
  rig.put_many(3000, 3);
  rig.run_until_idle();
  CHECK(rig.lane("index").tally.pending == 3);

  rig.receiver.hold();
  rig.controls().resume("index");
  rig.run_until_idle();
  rig.put("things/0");
  rig.run_until_idle();
  const Seq latest = rig.put("things/0");
  rig.run_until_idle();
  rig.receiver.answer(Verdict::delivered);
  for (const Send& send : rig.receiver.held) rig.receiver.reply(send, Verdict::delivered);
  rig.run_until_idle();
  CHECK(rig.receiver.document_writes == 4);
  CHECK(rig.receiver.documents["things/0"] == latest);
}

TEST_CASE("the built-in index takes a burst of writes at once, and steady ones together") {
  Rig rig({}, true);
  rig.run_for(1s);
  int count = 0;
  const auto write = [&] {
    rig.put("things/" + std::to_string(++count));
    rig.run_for(20ms, Rig::Duties::dispatch_alone);
    return rig.lane("search").tally.pending;
  };
  for (int each = 0; each < 3; ++each) CHECK(write() == 0);

  std::vector<std::int64_t> pending;
  while (pending.size() < 450) pending.push_back(write());
  CHECK(std::ranges::count(pending, 0) == 3);
  CHECK(std::ranges::max(pending) == 149);

  rig.run_for(30s);
  CHECK(write() == 0);

  // What a flood leaves over does not wait for the gap.
  while (write() == 0) {
  }
  rig.put_many(2500, 2500);
  rig.run_for(200ms, Rig::Duties::dispatch_alone);
  CHECK(rig.lane("search").tally.pending == 0);
}

TEST_CASE("a clock set back a day and then forward a year stalls nothing and expires nothing") {
  Rig rig;
  rig.destination("erp");
  rig.receiver.answer(Verdict::failed);
  rig.put("a/1");
  rig.run_until_idle();
  rig.clock.jump_wall(-24h);
  rig.run_for(34s);
  CHECK(rig.receiver.sends == 2);

  rig.clock.jump_wall(365 * 24h);
  rig.restart(Stop::clean);
  rig.run_for(1s);
  rig.prune();
  CHECK(rig.receiver.sends == 2);
  rig.receiver.answer(Verdict::delivered);
  rig.run_for(67s);
  rig.prune();
  CHECK(rig.receiver.seqs("erp") == std::vector{Seq{1}});
  CHECK(rig.count("SELECT count(*) FROM outbox WHERE about_record") == 1);
}

}  // namespace outboxd::test
