#include <filesystem>
#include <future>
#include <set>

#include "backup/backups.hpp"
#include "store/tables/records.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

std::string outcome_of(Rig& rig, std::vector<Op> ops) {
  const WriteRequest request{.ops = std::move(ops), .is_transaction = true};
  return problem_code([&] { write(rig.store->writer(), request); });
}

std::vector<Op> puts(int first, int count, JsonView data) {
  std::vector<Op> ops;
  for (int id = first; id < first + count; ++id) ops.push_back({.key = {"things", std::to_string(id)}, .data = data});
  return ops;
}

const JsonText& large_record() {
  static const JsonText record = json_object("text", std::string(mib - 100, 'x'));
  return record;
}

std::set<std::string> files_in(const std::string& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.insert(entry.path());
  return names;
}

}  // namespace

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
    CHECK(rig.lane("erp").tally.pending == 2);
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

TEST_CASE("below the floor, whatever only frees space is allowed") {
  Rig rig;
  rig.put_many(3, 3);
  const JsonView empty = JsonView::trusted("{}");
  const Op schedule{
      .verb = Op::Verb::emit, .data = empty, .type = "remind", .timing = Timing{.delay = 1h}, .scheduled_key = "k"};
  REQUIRE(outcome_of(rig, {schedule}) == "none");
  const auto remove = [](const char* id) { return Op{.verb = Op::Verb::remove, .key = {"things", id}}; };
  rig.free_bytes = mib;
  CHECK(outcome_of(rig, {remove("0"), Op{.key = {"things", "new"}, .data = empty}}) == "disk_full");
  CHECK(outcome_of(rig, {schedule}) == "disk_full");
  CHECK(outcome_of(rig, {remove("0")}) == "none");
  CHECK(outcome_of(rig, {remove("1"), Op{.verb = Op::Verb::cancel, .scheduled_key = "k"}, remove("2")}) == "none");
  CHECK(rig.count("SELECT (SELECT count(*) FROM records) + (SELECT count(*) FROM scheduled)") == 0);
}

TEST_CASE("old backups give way to a write, oldest first, but never the newest") {
  Rig rig;
  Backups backups(*rig.store, rig.engine->saver(), rig.engine->alerts(), {.every = 1h});
  for (int made = 0; made < 4; ++made) {
    backups.run_once();
    rig.clock.advance(1h);
  }
  const std::string folder = rig.folder.path + "/backups";
  auto kept = files_in(folder);
  REQUIRE(kept.size() == 4);
  Disk& disk = rig.store->disk();
  disk.make_room_for(200 * gib);
  CHECK(files_in(folder) == kept);

  // The rig's free space stays as it is set, so each write finds as much missing.
  rig.free_bytes = disk.floor_bytes() - 1;
  problem_code([&] { rig.put("things/1"); });
  kept.erase(kept.begin());
  CHECK(files_in(folder) == kept);
  rig.free_bytes = mib;
  problem_code([&] { rig.put("things/1"); });
  CHECK(files_in(folder) == std::set{*kept.rbegin()});
}

TEST_CASE("old values count towards what a transaction may write") {
  Rig rig;
  const JsonView empty = JsonView::trusted("{}");
  for (int first = 0; first < 66; first += 11) {
    REQUIRE(outcome_of(rig, puts(first, 11, large_record().view())) == "none");
  }
  const Seq before = rig.store->writer().last_seq();
  CHECK(outcome_of(rig, puts(0, 66, empty)) == "transaction_too_large");
  // The old values alone fit, so only a later op finds out.
  auto ops = puts(0, 2, large_record().view());
  for (Op& op : ops) op.key.collection = "others";
  std::ranges::move(puts(0, 61, empty), std::back_inserter(ops));
  CHECK(outcome_of(rig, ops) == "transaction_too_large");
  CHECK(rig.store->writer().last_seq() == before);
  CHECK(rig.count("SELECT count(*) FROM records") == 66);
}

TEST_CASE("light writes that turn out large do not share one commit") {
  Rig rig;
  Writer& writer = rig.store->writer();
  std::promise<void> is_held;
  std::promise<void> release;
  const auto holder = std::async(std::launch::async, [&] {
    writer.take_over([&](Database& /*database*/) {
      is_held.set_value();
      release.get_future().wait();
    });
  });
  is_held.get_future().wait();
  const auto commits = writer.commits();
  std::vector<std::future<void>> writes(3);
  for (auto& each : writes) {
    each = std::async(std::launch::async, [&] {
      writer.write([](Transaction& transaction) {
        for (int event = 0; event < 17; ++event) transaction.append({"scan", {}, false, large_record().view()});
      });
    });
  }
  while (writer.jobs_waiting() < writes.size()) std::this_thread::yield();
  release.set_value();
  for (auto& each : writes) each.get();
  CHECK(writer.commits() - commits == 3);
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
