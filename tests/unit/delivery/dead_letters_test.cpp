// What dead letters say of their destination, and what a redrive may overwrite.
#include <future>

#include "support/catch.hpp"
#include "support/rig.hpp"

namespace outboxd::test {
namespace {

using Seqs = std::vector<Seq>;

Seq put_refused(Rig& rig, const std::string& subject) {
  rig.receiver.answer(Verdict::rejected);
  const Seq seq = rig.put(subject);
  rig.run_for(1s);
  rig.receiver.answer(Verdict::delivered);
  return seq;
}

std::pair<std::int64_t, std::int64_t> redrive(Rig& rig, bool dry_run = false) {
  const RedriveCounts counts = rig.engine->resender().redrive({.dry_run = dry_run});
  return {counts.redriven, counts.superseded};
}

constexpr std::pair<std::int64_t, std::int64_t> one_of_each{1, 1};

}  // namespace

TEST_CASE("a dead letter is found while the save that holds it is under way") {
  Rig rig;
  rig.destination("shop");
  rig.receiver.answer(Verdict::rejected);
  rig.put("prices/tea");
  rig.run_until_idle();
  REQUIRE(rig.lane("shop").dead == 1);
  std::future<std::int64_t> count;
  rig.engine->saver().save([&](Transaction& /*transaction*/) {
    count =
        std::async(std::launch::async, [&] { return rig.engine->resender().discard_dead_letters({.dry_run = true}); });
    // Time enough for a count that does not wait for this commit.
    count.wait_for(100ms);
  });
  CHECK(count.get() == 1);
}

TEST_CASE("a redrive retires what a later version has overtaken, wherever that version is") {
  const std::string ordering = GENERATE("subject", "strict", "none");
  const std::string later = GENERATE("unread", "owed", "arrived", "pruned");
  const bool is_deletion = GENERATE(false, true);
  CAPTURE(ordering, later, is_deletion);
  Rig rig({.retention = {.events_age = 1ms}});
  rig.destination("shop", R"({"replaces":true,"ordering":")" + ordering + "\"}");
  const Seq stale = put_refused(rig, "prices/tea");
  const Seq sound = put_refused(rig, "prices/milk");
  if (later == "owed") rig.controls().pause("shop");
  is_deletion ? rig.remove("prices/tea") : void(rig.put("prices/tea"));
  const Seq newer = rig.store->writer().last_seq();
  if (later != "unread") rig.run_for(1s);
  if (later == "pruned") {
    rig.prune();
    rig.lose_queue();
  }
  CHECK(redrive(rig, true) == one_of_each);
  CHECK(redrive(rig) == one_of_each);
  rig.controls().resume("shop");
  rig.run_for(1s);
  CHECK(rig.receiver.seqs("shop") == Seqs{newer, sound});
  CHECK(rig.lane("shop").dead == 0);
  CHECK(rig.trace(stale).drop == Drop::superseded);
}

TEST_CASE("a redrive sends an old version to a destination that takes events, and never after a newer redrive") {
  const bool replaces = GENERATE(false, true);
  Rig rig;
  rig.destination("shop", replaces ? R"({"replaces":true})" : "{}");
  const Seq first = put_refused(rig, "prices/tea");
  const Seq second = put_refused(rig, "prices/tea");
  // The first dies again, so its letter is now the later one.
  rig.receiver.answer(Verdict::rejected);
  rig.engine->resender().redrive({.ids = std::vector<std::int64_t>{1}});
  rig.run_for(1s);
  rig.receiver.answer(Verdict::delivered);
  redrive(rig);
  rig.run_for(1s);
  CHECK(rig.receiver.seqs("shop") == (replaces ? Seqs{second} : Seqs{second, first}));
}

TEST_CASE("without ordering, a version that arrived before the older one died has overtaken it too") {
  Rig rig({.retention = {.events_age = 1ms}});
  rig.destination("shop", R"({"replaces":true,"ordering":"none"})");
  rig.receiver.hold();
  rig.put("prices/tea");
  GENERATE(false, true) ? rig.remove("prices/tea") : void(rig.put("prices/tea"));
  rig.run_for(0s);
  rig.receiver.reply(rig.receiver.held.back(), Verdict::delivered);
  rig.run_for(0s);
  rig.receiver.reply(rig.receiver.held.front(), Verdict::rejected);
  rig.run_for(1s);
  if (GENERATE(false, true)) rig.prune();
  CHECK(redrive(rig).second == 1);
}

TEST_CASE("a later version that was refused supersedes nothing, unless the two would race") {
  const std::string ordering = GENERATE("subject", "none");
  Rig rig;
  rig.destination("shop", R"({"replaces":true,"ordering":")" + ordering + "\"}");
  const Seq first = put_refused(rig, "prices/tea");
  const Seq second = put_refused(rig, "prices/tea");
  rig.receiver.answer(Verdict::rejected);
  rig.engine->resender().redrive({.ids = std::vector<std::int64_t>{2}});
  rig.run_for(1s);
  rig.receiver.answer(Verdict::delivered);
  redrive(rig);
  rig.run_for(1s);
  CHECK(rig.receiver.seqs("shop") == (ordering == "none" ? Seqs{second} : Seqs{first, second}));
}

TEST_CASE("a redrive that was refused and pruned leaves no trace of an arrival") {
  Rig rig({.retention = {.events_age = 1ms}});
  rig.destination("erp");
  rig.destination("other");
  const Seq refused = put_refused(rig, "things/1");
  rig.receiver.answer(Verdict::rejected);
  rig.engine->resender().redrive({.filter = {"erp"}});
  rig.run_for(1s);
  rig.engine->resender().discard_dead_letters({.filter = {"erp"}});
  rig.prune();
  rig.lose_queue();
  CHECK(rig.trace(refused).state == DeliveryState::unconfirmed);
}

TEST_CASE("a destination that rejects everything is failing, until it accepts something") {
  Rig rig;
  rig.destination("erp");
  put_refused(rig, "things/1");
  CHECK(rig.lane("erp").state == "ok");
  put_refused(rig, "things/2");
  CHECK(rig.lane("erp").state == "failing");
  rig.put("things/3");
  rig.run_for(1s);
  for (int refused = 0; refused < 5; ++refused) {
    CHECK(rig.lane("erp").state == "ok");
    put_refused(rig, "things/4");
  }
  rig.restart(Rig::Stop::kill);
  rig.run_for(1h, Rig::Duties::dispatch_alone);
  CHECK(rig.lane("erp").state == "failing");
  CHECK(rig.lane("erp").reason == "The destination has rejected the last 5 deliveries, and accepted none since");
  CHECK(rig.has_alert("destination_failing"));
  redrive(rig);
  rig.run_for(1s);
  CHECK(rig.lane("erp").state == "ok");
}

TEST_CASE("more attempts are never less safe in a long outage") {
  const int attempts = GENERATE(11, 12, 13, 20);
  Rig rig;
  rig.destination("erp", R"({"retry":{"base":"1s","cap":"1m","max_attempts":)" + std::to_string(attempts) + "}}");
  rig.receiver.answer(Verdict::failed);
  rig.put_many(3, 3);
  rig.run_for(1h, Rig::Duties::dispatch_alone);
  CHECK(rig.lane("erp").dead == (attempts < 12 ? 3 : 0));
}

TEST_CASE("a dead deletion is not superseded by what a reconcile sends a mirror") {
  Rig rig;
  rig.destination("erp", R"({"replaces":true})");
  rig.destination("index", R"({"kind":"scripted_index"})");
  rig.put("things/7");
  rig.run_for(2s);
  rig.receiver.answer(Verdict::rejected);
  rig.remove("things/7");
  rig.run_for(2s);
  rig.receiver.answer(Verdict::delivered);
  rig.lose_queue();
  rig.run_for(5s);
  REQUIRE(rig.receiver.documents.empty());
  CHECK(rig.engine->resender().redrive({.filter = {"erp"}}).redriven == 1);
}

}  // namespace outboxd::test
