// What a destination hears around an erasure, and what the traces then say.
#include "support/catch.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

using Seqs = std::vector<Seq>;

const std::vector<std::string> every_setting{R"({})",
                                             R"({"ordering":"none"})",
                                             R"({"ordering":"strict"})",
                                             R"({"batch_size":10,"ordering":"none"})",
                                             R"({"delay":"1s"})",
                                             R"({"delay":"1s","ordering":"none"})",
                                             R"({"delay":"1s","ordering":"strict","batch_size":10})"};

Seq commit_erasure(Rig& rig) {
  const Op op{.verb = Op::Verb::remove, .key = {"things", "7"}, .erases = true};
  return write(rig.store->writer(), {.ops = {op}}).front().seq;
}

}  // namespace

TEST_CASE("erasure: the notice waits for a request in flight, which is the record's last") {
  const std::string fields = GENERATE(from_range(every_setting));
  const Verdict verdict = GENERATE(Verdict::delivered, Verdict::failed, Verdict::rejected);
  CAPTURE(fields, verdict);
  Rig rig;
  rig.destination("hook", fields);
  rig.receiver.hold();
  const Seq out = rig.put("things/7");
  rig.run_for(2s);
  const Seq behind = rig.put("things/7");
  const Seq notice = commit_erasure(rig);
  rig.engine->eraser().withdraw_through(notice);
  rig.run_for(2s);
  REQUIRE(rig.receiver.sends == 1);
  CHECK(rig.receiver.cancels == 0);
  CHECK(rig.trace(notice).wait == Wait::earlier_event);
  CHECK(rig.trace(notice).behind == out);

  rig.receiver.answer(Verdict::delivered);
  rig.receiver.reply(rig.receiver.held.front(), verdict);
  rig.run_for(1s);
  const bool arrived = verdict == Verdict::delivered;
  CHECK(rig.receiver.seqs("hook") == (arrived ? Seqs{out, notice} : Seqs{notice}));
  CHECK(rig.lane("hook").dead == 0);
  CHECK(rig.trace(out).state == (arrived ? DeliveryState::delivered : DeliveryState::discarded));
  CHECK(rig.trace(behind).drop == Drop::erased);
}

TEST_CASE("erasure: what is written afterwards waits for the notice") {
  const std::string fields = GENERATE(from_range(every_setting));
  const Verdict verdict = GENERATE(Verdict::failed, Verdict::unreachable, Verdict::throttled);
  CAPTURE(fields, verdict);
  Rig rig;
  rig.destination("hook", fields);
  rig.receiver.answer([&](const Send& send) { return send.event().is_erasure() ? verdict : Verdict::delivered; });
  const Seq notice = commit_erasure(rig);
  const Seq newer = rig.put("things/7");
  rig.run_for(20s);
  rig.lose_queue();
  rig.run_for(2min, Rig::Duties::dispatch_alone);
  CHECK(rig.receiver.seqs("hook").empty());
  rig.receiver.answer(Verdict::delivered);
  rig.controls().retry("hook");
  rig.run_for(1s, Rig::Duties::dispatch_alone);
  CHECK(rig.receiver.seqs("hook") == Seqs{notice, newer});
}

TEST_CASE("erasure: nothing of the record leaves from its commit on, though the rest has not begun") {
  const std::string fields = GENERATE(from_range(every_setting));
  CAPTURE(fields);
  Rig rig;
  rig.destination("hook", fields);
  rig.receiver.answer(Verdict::rejected);
  rig.put("things/7");
  rig.run_for(2s);
  rig.receiver.answer(Verdict::delivered);
  rig.controls().pause("hook");
  const Seq owed = rig.put("things/7");
  rig.run_for(2s);
  const Seqs expected{commit_erasure(rig), rig.put("things/7")};
  CHECK(rig.engine->resender().redrive({}).redriven == 0);
  CHECK(rig.engine->resender().replay("hook", {.through = owed}) == 0);
  if (GENERATE(false, true)) rig.restart(Rig::Stop::kill);
  rig.controls().resume("hook");
  rig.run_for(2s);
  CHECK(rig.receiver.seqs("hook") == expected);
  CHECK(rig.trace(owed).state == DeliveryState::discarded);
}

TEST_CASE("erasure: a dead letter's trace says that it was erased, also once the queue is lost") {
  Rig rig;
  rig.destination("hook", GENERATE(R"({})", R"({"kind":"scripted_index"})"));
  rig.receiver.answer(Verdict::rejected);
  // A mirror merges the two.
  const Seqs refused{rig.put("things/7"), rig.put("things/7")};
  rig.run_for(2s);
  rig.controls().pause("hook");
  rig.engine->eraser().withdraw_through(commit_erasure(rig));
  for (int round = 0; round < 2; ++round, rig.lose_queue()) {
    for (const Seq seq : refused) {
      CHECK(rig.trace(seq).state == DeliveryState::discarded);
      CHECK(rig.trace(seq).drop == Drop::erased);
    }
  }
}

TEST_CASE("erasure: a batch's one reply goes for all that it carried, and another's stays") {
  Rig rig;
  rig.destination("hook", R"({"batch_size":10})");
  rig.receiver.on_send = [](const Send& send) {
    send.done(std::vector(send.batch.size(), Outcome{.verdict = Verdict::delivered, .excerpt = "thanks"}));
  };
  const Seqs together{rig.put("things/1"), rig.put("things/7"), rig.put("things/2")};
  rig.run_for(1s);
  const Seq apart = rig.put("things/3");
  rig.run_for(1s);
  for (const Seq seq : together) REQUIRE(rig.trace(seq).attempts.at(0).excerpt == "thanks");
  rig.engine->eraser().withdraw_through(commit_erasure(rig));
  for (const Seq seq : together) CHECK(rig.trace(seq).attempts.at(0).excerpt.empty());
  CHECK(rig.trace(apart).attempts.at(0).excerpt == "thanks");
}

TEST_CASE("erasure: a mirror drops the document, though the notice died merged with an earlier change") {
  Rig rig;
  rig.destination("index", R"({"kind":"scripted_index"})");
  rig.put("things/7");
  rig.run_for(2s);
  rig.put("things/7");
  const Seq notice = commit_erasure(rig);
  rig.receiver.answer(Verdict::rejected);
  rig.run_for(2s);
  REQUIRE(rig.lane("index").dead == 1);
  REQUIRE(rig.receiver.documents.size() == 1);
  rig.receiver.answer(Verdict::delivered);
  rig.engine->eraser().withdraw_through(notice);
  rig.run_for(2s);
  CHECK(rig.receiver.documents.empty());
}

}  // namespace outboxd::test
