// Destinations do not suffer from each other, nor from a shutdown.
#include <catch2/catch.hpp>

#include "support/rig.hpp"

namespace outboxd::test {
namespace {

void add_three(Rig& rig, const std::string& fields = "{}") {
  for (const char* name : {"a", "b", "c"}) rig.destination(name, fields);
}

std::vector<int> attempt_counts(Rig& rig, const std::string& destination) {
  std::vector<int> counts;
  for (const OwedDelivery& owed : rig.dispatcher().list_owed({.destination = destination, .limit = 100})) {
    counts.push_back(owed.trace.attempt_count);
  }
  return counts;
}

}  // namespace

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
