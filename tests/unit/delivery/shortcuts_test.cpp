// Where a delivery is spared a read or a write, nothing else may differ.
#include <set>

#include "delivery/mirror_feed.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

using Subjects = std::vector<std::string>;

Delivery document_saying(const std::string& word, Seq seq) {
  return {.document = Document{{"things", "1"}, seq, json_object("text", word)}};
}

}  // namespace

TEST_CASE("the relay gives each entry once and in order, from memory and from the outbox by turns") {
  Rig rig;
  rig.destination("erp", R"({"batch_size":100,"ordering":"strict"})");
  const JsonText refused = json_object("n", 0);
  for (const int count : {1, 700, 6000, 2}) {
    rig.put_many(count, 10);
    CHECK_THROWS(rig.store->writer().write([&](Transaction& transaction) {
      transaction.append(Fact::of_record({"never", "1"}, "created", refused.view()));
      throw Problem(code::internal_error, "It is rolled back");
    }));
    rig.put("things/0");
    rig.dispatcher().step();
  }
  rig.run_until_idle();
  const auto& arrived = rig.receiver.arrived["erp"];
  REQUIRE(arrived.size() == 6707);
  const auto is_not_rising = [](const auto& one, const auto& other) { return one.first >= other.first; };
  CHECK(std::ranges::adjacent_find(arrived, is_not_rising) == arrived.end());
  CHECK(std::ranges::all_of(arrived, [](const auto& each) { return each.second.starts_with("things/"); }));
}

TEST_CASE("a mirror is sent the latest version, also of what changed while it was paused or the relay was fenced") {
  Rig rig;
  rig.destination("index", R"({"kind":"scripted_index"})");
  rig.receiver.hold();
  rig.put("things/1");
  rig.run_until_idle();
  const bool is_fenced = GENERATE(false, true);
  is_fenced ? rig.dispatcher().fence_relay(rig.store->writer().last_seq()) : rig.controls().pause("index");
  const Seq latest = rig.put("things/1");
  rig.run_until_idle();
  rig.receiver.reply(rig.receiver.held.front(), Verdict::failed);
  rig.controls().resume("index");
  rig.run_for(40s);
  REQUIRE(rig.receiver.held.size() == 2);
  CHECK(rig.receiver.held.back().batch.at(0).document.value().seq == latest);
}

TEST_CASE("a save files only the requests in flight that a later one has overtaken") {
  Rig rig;
  rig.destination("erp", R"({"concurrency":8})");
  rig.receiver.hold();
  rig.put_many(8, 8);
  rig.run_for(6s);
  CHECK(rig.count("SELECT count(*) FROM heads") == 0);
  rig.receiver.reply(*std::next(rig.receiver.held.begin(), 2), Verdict::delivered);
  rig.run_for(1s);
  CHECK(rig.count("SELECT count(*) FROM heads") == 2);

  GENERATE(false, true) ? rig.lose_queue() : rig.restart(Rig::Stop::power_cut);
  rig.receiver.answer(Verdict::delivered);
  rig.run_until_idle();
  const auto seqs = rig.receiver.seqs("erp");
  CHECK(seqs.size() == 8);
  CHECK(std::set(seqs.begin(), seqs.end()).size() == 8);
}

TEST_CASE("a start leaves a long rebuild to the dispatcher, and takes writes meanwhile") {
  Rig rig({.alerts = {.backlog_events = 500}});
  for (int each = 0; each < 60; ++each) {
    const std::string name = "idle" + std::to_string(each);
    rig.destination(name, R"({"events":["other.*"]})");
  }
  rig.destination("erp");
  rig.controls().pause("erp");
  rig.put_many(1000, 1000);
  rig.run_for(1s);
  rig.lose_queue();
  CHECK(rig.status().deliveries_stopped);
  rig.engine->keep_house();
  CHECK(rig.count("SELECT count(*) FROM alerts WHERE name = 'destination_backlog'") == 1);
  CHECK(number(rig.put("things/1")) > std::int64_t{1} << 32);
  rig.run_for(1s);
  CHECK_FALSE(rig.status().deliveries_stopped);
  CHECK(rig.lane("erp").tally.pending == 1001);
}

TEST_CASE("the built-in index is filled without entries, unless it is paused") {
  Rig rig;
  rig.put_many(5200, 5200);
  rig.destination("search", R"({"kind":"index"})");
  const bool is_paused = GENERATE(false, true);
  if (is_paused) rig.controls().pause("search");
  while (rig.engine->backfill() == 0ms) {
  }
  CHECK(rig.store->writer().last_seq() == Seq{is_paused ? 10'400 : 5200});
  rig.controls().resume("search");
  rig.run_for(4s);
  CHECK(rig.lane("search").tally.delivered == 5200);
  CHECK(rig.search("5200") == Subjects{"things/5199"});
}

TEST_CASE("a lost search.db is made again without entries") {
  Rig rig({}, true);
  rig.put_many(30, 30);
  rig.run_for(1s);
  rig.stop(Rig::Stop::clean);
  remove_path(rig.folder.search());
  rig.start();
  rig.run_for(1s);
  CHECK(rig.search("30") == Subjects{"things/29"});
  CHECK(rig.store->writer().last_seq() == Seq{30});
}

TEST_CASE("what is handed straight to the index overtakes no deletion, and no erasure") {
  Rig rig({}, true);
  const Seq stored = rig.put("things/1");
  rig.run_for(1s);
  const bool erases = GENERATE(false, true);
  MirrorFeed feed(*rig.store, rig.dispatcher(), rig.view().lane("search").target);
  const bool sent = feed.send([&](std::vector<Delivery>& batch) {
    batch.push_back(document_saying("stale", stored));
    write(rig.store->writer(), {.ops = {Op{.verb = Op::Verb::remove, .key = {"things", "1"}, .erases = erases}}});
    rig.run_until_idle();
  });
  CHECK(sent == !erases);
  CHECK(feed.finish() == !erases);
  rig.run_for(4s);
  CHECK(rig.search("stale").empty());
}

}  // namespace outboxd::test
