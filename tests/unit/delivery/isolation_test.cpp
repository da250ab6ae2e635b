// Destinations do not suffer from each other, nor from a shutdown.
#include <future>
#include <set>

#include "support/catch.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

void add_three(Rig& rig, const std::string& fields = "{}") {
  for (const char* name : {"a", "b", "c"}) rig.destination(name, fields);
}

std::vector<int> attempt_counts(Rig& rig, const std::string& destination) {
  std::vector<int> counts;
  for (const OwedDelivery& owed : rig.view().list_owed({.destination = destination, .limit = 100})) {
    counts.push_back(owed.trace.attempt_count);
  }
  return counts;
}

void put_large(Rig& rig, const RecordKey& key) {
  const JsonText data = json_object("text", std::string(1'000'000, 'x'));
  write(rig.store->writer(), {.ops = {Op{.key = key, .data = data.view()}}});
}

}  // namespace

TEST_CASE("slow destinations share a budget of bytes in turn, and keep neither small events nor a prompt one waiting") {
  constexpr int slow = 100;
  Rig rig;
  for (int each = 0; each < slow; ++each) rig.destination("slow" + std::to_string(each), R"({"events":["large.*"]})");
  rig.destination("prompt");
  rig.receiver.on_send = [&](const Send& send) {
    send.destination == "prompt" ? rig.receiver.reply(send, Verdict::delivered) : rig.receiver.held.push_back(send);
  };
  rig.put("small/1");
  rig.run_until_idle();
  for (const char* id : {"1", "2", "3"}) put_large(rig, {"large", id});
  rig.put("small/2");
  rig.run_until_idle();
  CHECK(rig.lane("prompt").tally.delivered == 5);

  std::set<std::string> served;
  for (int round = 0; round < 3; ++round) {
    CHECK(rig.receiver.held.size() * 1'000'000 <= Budget::idle_lane_bytes);
    rig.clock.advance(5s);
    for (const Send& send : std::exchange(rig.receiver.held, {})) {
      served.insert(send.destination);
      rig.receiver.reply(send, Verdict::delivered);
    }
    rig.run_until_idle();
  }
  CHECK(served.size() == slow);
}

TEST_CASE("an index that hangs during a reconcile holds up no backfill, and no other index's reconcile") {
  Rig rig({}, true);
  rig.put_many(1200, 1200);
  rig.destination("hanging", R"({"kind":"scripted_index"})");
  rig.run_for(2s);

  std::promise<void> began;
  std::promise<void> may_end;
  rig.receiver.on_listing = [&] {
    began.set_value();
    may_end.get_future().wait();
  };
  LaneSteering(rig.dispatcher()).ask_for_reconcile(rig.view().lane("hanging").id());
  rig.engine->backfill();
  began.get_future().wait();

  rig.destination("erp", R"({"backfill":true,"batch_size":100})");
  LaneSteering(rig.dispatcher()).ask_for_reconcile(rig.view().lane("search").id());
  while (rig.engine->backfill() == 0ms || rig.lane("search").reconciling) rig.run_until_idle();
  rig.run_until_idle();
  CHECK(rig.lane("erp").tally.delivered == 1200);
  CHECK(rig.lane("hanging").reconciling);

  may_end.set_value();
  rig.engine->reconciler().join();
  CHECK_FALSE(rig.lane("hanging").reconciling);
}

TEST_CASE("a reconcile waits for a flowing lane by the box's clock") {
  Rig rig;
  rig.destination("index", R"({"kind":"scripted_index"})");
  rig.receiver.hold();
  rig.put("things/1");
  rig.run_until_idle();
  auto found = std::async([&] { return rig.engine->reconciler().reconcile("index", false); });
  while (rig.status().waiters == 0) std::this_thread::yield();
  rig.clock.advance(1s);
  rig.run_until_idle();
  CHECK(rig.status().waiters == 1);
  rig.clock.advance(2s);
  rig.run_until_idle();
  CHECK(found.get().missing == 1);
}

TEST_CASE("lanes go on while a change of a destination waits for its commit") {
  Rig rig;
  rig.destination("erp");
  rig.put("things/1");

  std::promise<void> stalled;
  std::promise<void> may_commit;
  const auto slow_commit = std::async([&] {
    rig.store->writer().write([&](Transaction& /*transaction*/) {
      stalled.set_value();
      may_commit.get_future().wait();
    });
  });
  stalled.get_future().wait();
  const auto pin = rig.dispatcher().pin_queue();
  const auto pins_before = pin.use_count();
  auto change = std::async([&] { rig.destination("erp", R"({"events":["other.*"]})"); });
  while (pin.use_count() == pins_before) std::this_thread::yield();
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("erp") == std::vector{Seq{1}});

  may_commit.set_value();
  change.get();
  rig.put("things/2");
  rig.run_until_idle();
  CHECK(rig.receiver.sends == 1);
}

TEST_CASE("three sinks that each wait for the other two all finish") {
  Rig rig;
  add_three(rig);
  rig.receiver.on_send = [&](const Send& send) {
    rig.receiver.held.push_back(send);
    if (rig.receiver.held.size() < 3) return;
    for (const Send& each : rig.receiver.held) rig.receiver.reply(each, Verdict::delivered);
  };
  rig.put("things/1");
  rig.run_until_idle();
  for (const char* name : {"a", "b", "c"}) CHECK(rig.lane(name).tally.delivered == 1);
}

TEST_CASE("a sink that throws, or leaves out results, fails only those deliveries, as retriable") {
  const bool sequential = GENERATE(false, true);
  Rig rig({.dispatch = {.sequential = sequential}});
  add_three(rig, R"({"batch_size":2})");
  rig.destination("d");
  rig.receiver.on_send = [&](const Send& send) {
    if (send.destination == "a") throw std::runtime_error("broken");
    if (send.destination == "b") send.done({{Verdict::delivered}});
    if (send.destination == "c") rig.receiver.reply(send, Verdict::delivered);
  };
  rig.put_many(2, 2);
  rig.run_until_idle();
  CHECK(attempt_counts(rig, "a") == std::vector{1, 1});
  CHECK(rig.lane("a").last_error == "broken");
  CHECK(attempt_counts(rig, "b") == std::vector{1});
  CHECK(attempt_counts(rig, "c").empty());
  CHECK(attempt_counts(rig, "d") == std::vector{1, 1});

  rig.receiver.answer(Verdict::delivered);
  rig.run_for(34s);
  for (const char* name : {"a", "b", "c", "d"}) CHECK(rig.lane(name).tally.delivered == 2);
}

TEST_CASE("in sequential mode no two destinations overlap, and each gets its turn") {
  Rig rig({.dispatch = {.sequential = true}});
  add_three(rig, R"({"concurrency":2})");
  rig.receiver.hold();
  rig.put_many(4, 4);
  std::string turns;
  while (rig.run_until_idle(), !rig.receiver.held.empty()) {
    turns += rig.receiver.held.front().destination;
    for (const Send& send : std::exchange(rig.receiver.held, {})) {
      REQUIRE(send.destination == turns.substr(turns.size() - 1));
      rig.receiver.reply(send, Verdict::delivered);
    }
  }
  CHECK_THAT("abcabcabc", Catch::Contains(turns));
  CHECK(turns.size() == 6);
}

TEST_CASE("a shutdown in mid-request leaves the delivery pending, with no attempt spent") {
  Rig rig;
  rig.destination("erp", R"({"retry":{"max_attempts":1}})");
  rig.receiver.hold();
  rig.put("things/1");
  rig.run_until_idle();
  rig.engine->stop(0s);
  CHECK(rig.receiver.cancels == 1);
  CHECK(rig.lane("erp").in_flight == 0);
  rig.restart(Rig::Stop::power_cut);
  CHECK(attempt_counts(rig, "erp") == std::vector{0});

  rig.receiver.answer(Verdict::delivered);
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("erp") == std::vector{Seq{1}});
}

}  // namespace outboxd::test
