#include <filesystem>
#include <fstream>
#include <set>

#include "backup/backups.hpp"
#include "store/tables/jumps.hpp"
#include "store/tables/outbox.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"

namespace outboxd::test {

using Stop = Rig::Stop;

TEST_CASE("power cut: every acknowledged write keeps its record, its delivery and its index entry") {
  Rig rig({}, true);
  rig.destination("erp");
  const int steps = GENERATE(0, 1, 2);
  for (int round = 0; round < 3; ++round) {
    for (int each = 0; each < 20; ++each) rig.put("towns/town " + std::to_string(round * 20 + each));
    if (steps >= 1) rig.run_until_idle();
    if (steps >= 2) rig.engine->keep_house();
    rig.restart(Stop::power_cut);
  }
  rig.run_for(2s);
  const auto seqs = rig.receiver.seqs("erp");
  CHECK(rig.count("SELECT count(*) FROM records") == 60);
  CHECK(std::set(seqs.begin(), seqs.end()).size() == 60);
  CHECK(rig.search("town").size() == 60);
  // Only the cut between delivering and saving repeats anything, which also shows that the cut drops bytes.
  CHECK((seqs.size() > 60) == (steps == 1));
}

TEST_CASE("power cut: just after an index write that was saved as delivered") {
  Rig rig({}, true);
  rig.put("towns/ulm");
  rig.run_for(1s);
  rig.restart(Stop::power_cut);
  CHECK(rig.lane("search").tally.pending == 0);
  CHECK(rig.search("ulm").size() == 1);
}

TEST_CASE("power cut: just after pruning") {
  Rig rig({.retention = {.events_bytes = 0}});
  rig.destination("erp");
  rig.receiver.answer([](const Send& send) {
    if (send.event().seq == Seq{3}) return Verdict::failed;
    return send.event().seq == Seq{5} ? Verdict::rejected : Verdict::delivered;
  });
  rig.put_many(30, 10);
  rig.run_until_idle();
  rig.prune();
  // The one that retries, its two followers, and the dead one.
  CHECK(rig.count("SELECT count(*) FROM outbox") == 4);
  rig.restart(Stop::power_cut);
  if (GENERATE(false, true)) rig.lose_queue();

  rig.receiver.answer(Verdict::delivered);
  CHECK(rig.engine->resender().redrive({}).redriven == 1);
  rig.run_for(40s);
  CHECK(rig.receiver.arrived["erp"].size() == 30);
}

TEST_CASE("power cut: just after a redrive") {
  Rig rig;
  rig.destination("erp");
  rig.receiver.answer(Verdict::rejected);
  rig.put("things/1");
  rig.run_until_idle();
  CHECK(rig.engine->resender().redrive({}).redriven == 1);
  rig.restart(Stop::power_cut);
  rig.receiver.answer(Verdict::delivered);
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("erp") == std::vector{Seq{1}});
  CHECK(rig.lane("erp").dead == 0);
}

TEST_CASE("a till that is off each night is backed up daily, whatever the calendar says at one start") {
  const Duration error = GENERATE(Duration(0h), Duration(72 * 365 * 24h), Duration(-57 * 365 * 24h));
  CAPTURE(error.count());
  Rig rig;
  const auto kept = [&] {
    std::set<std::string> numbers;
    for (const auto& entry : std::filesystem::directory_iterator(rig.folder.path + "/backups")) {
      numbers.insert(entry.path().filename().string().substr(20, 3));
    }
    return std::vector(numbers.begin(), numbers.end());
  };
  // Returns how far the status is off about the last backup, if the day has made one.
  const auto work_a_day = [&](Duration wrong_by, Duration every) {
    rig.stop(Stop::clean);
    rig.clock.jump_wall(23h + wrong_by);
    rig.start();
    Backups backups(*rig.store, rig.engine->saver(), rig.engine->alerts(), {.every = every, .keep = 2});
    for (int quarter = 0; quarter < 4; ++quarter) {
      backups.run_once();
      rig.clock.advance(15min);
    }
    return std::chrono::abs(rig.clock.wall() - rig.engine->alerts().backup().last_at.value());
  };
  work_a_day(0h, 20h);
  work_a_day(0h, 20h);
  REQUIRE(kept() == std::vector<std::string>{"001", "002"});
  // Running time alone makes it due, under the wrong calendar.
  work_a_day(error, 70min);
  REQUIRE(kept() == std::vector<std::string>{"002", "003"});
  // Nothing tells when a run was that never knew the time, so the night after it does not count.
  if (error != 0h) work_a_day(-error, 20h);
  CHECK(work_a_day(0h, 20h) <= 1h);
  CHECK(kept() == std::vector<std::string>{"003", "004"});
  work_a_day(0h, 20h);
  CHECK(kept() == std::vector<std::string>{"004", "005"});
  work_a_day(0h, 30h);
  CHECK(kept() == std::vector<std::string>{"004", "005"});
}

TEST_CASE("a kill repeats only what was in flight") {
  Rig rig;
  rig.destination("erp");
  rig.destination("paused");
  rig.controls().pause("paused");
  rig.receiver.on_send = [&](const Send& send) {
    send.event().seq == Seq{2} ? rig.receiver.held.push_back(send) : rig.receiver.reply(send, Verdict::delivered);
  };
  rig.put_many(50, 50);
  rig.run_until_idle();
  rig.restart(Stop::kill);
  rig.receiver.arrived.clear();
  rig.receiver.answer(Verdict::delivered);
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("erp") == std::vector{Seq{2}});
  CHECK(rig.lane("erp").tally.delivered == 50);
  CHECK(rig.lane("paused").tally.pending == 50);
}

TEST_CASE("a lost queue repeats only what was delivered since the last save, even behind a straggler") {
  Rig rig;
  rig.destination("erp");
  rig.receiver.answer(
      [](const Send& send) { return send.event().seq == Seq{1} ? Verdict::failed : Verdict::delivered; });
  rig.put_many(5000, 5);
  rig.run_for(1s);
  CHECK(rig.count("SELECT count(*) FROM heads") == 1);
  const Seq unsaved = rig.put("things/1");
  rig.run_until_idle();

  rig.lose_queue();
  rig.receiver.arrived.clear();
  CHECK(rig.lane("erp").tally.pending == 1001);
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("erp") == std::vector{unsaved});
  CHECK(number(rig.put("things/1")) > number(unsaved) + (std::int64_t{1} << 32));
}

TEST_CASE("a queue that is damaged, behind or from another history is rebuilt") {
  namespace fs = std::filesystem;
  Rig rig;
  rig.destination("erp");
  rig.controls().pause("erp");
  rig.put_many(10, 10);
  rig.run_for(1s);
  rig.stop(Stop::clean);
  fs::copy(rig.folder.queue(), rig.folder.path + "/behind");
  rig.start();
  CHECK(rig.controls().discard({.destination = "erp", .before = Seq{4}}) == 3);
  rig.put_many(10, 10);
  rig.stop(Stop::clean);

  const std::string fault = GENERATE("damaged", "behind", "foreign");
  if (fault == "damaged") {
    std::ofstream(rig.folder.queue() + "/CURRENT") << "rubbish";
  } else {
    Rig other;
    other.stop(Stop::clean);
    remove_path(rig.folder.queue());
    fs::copy(fault == "behind" ? rig.folder.path + "/behind" : other.folder.queue(), rig.folder.queue());
  }
  rig.start();
  rig.controls().resume("erp");
  rig.run_until_idle();
  CHECK(rig.receiver.arrived["erp"].size() == 17);
}

TEST_CASE("what was discarded stays so through a rebuild and the restart after it") {
  Rig rig;
  rig.destination("erp");
  rig.controls().pause("erp");
  rig.put_many(2, 2);
  const std::string id(find_entry(*rig.store->readers().for_api(), Seq{2}).value().event.id());
  CHECK(rig.controls().discard({.destination = "erp", .event_ids = std::vector{id}}) == 1);
  rig.lose_queue();
  rig.restart(Stop::clean);
  rig.controls().resume("erp");
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("erp") == std::vector{Seq{1}});
}

TEST_CASE("an entry is matched by the filter of its time, also in a rebuild") {
  Rig rig;
  rig.put("old/1");
  rig.destination("erp", R"({"events":["old.*"]})");
  const Seq first = rig.put("old/2");
  rig.put("new/1");
  rig.destination("erp", R"({"events":["new.*"]})");
  rig.put("old/3");
  const Seq second = rig.put("new/2");
  if (GENERATE(false, true)) rig.lose_queue();
  rig.run_until_idle();
  CHECK(rig.receiver.seqs("erp") == std::vector{first, second});
}

TEST_CASE("events are pruned by age once settled, and their space is given back") {
  Rig rig;
  rig.destination("erp");
  rig.put_many(120'000, 10);
  rig.run_for(6 * 24h);
  rig.prune();
  CHECK(rig.count("SELECT count(*) FROM outbox") == 120'000);
  const auto pages = rig.count("PRAGMA page_count");
  const auto queue_bytes = rig.status().queue_bytes;
  rig.run_for(25h);
  rig.prune();
  CHECK(rig.count("SELECT count(*) FROM outbox") == 0);
  CHECK(rig.store->writer().events_bytes() == 0);
  CHECK(rig.count("PRAGMA page_count") < pages * 2 / 3);
  CHECK(rig.status().queue_bytes < queue_bytes / 2);
}

TEST_CASE("a jump of seq does not land where one in a lost stretch did, whatever the calendar says") {
  const Seq restored{1'805'016'413'120'000};
  const Seq lost = seq_after_jump(Seq{number(restored) + 9}, WallTime(20s));
  const Seq again = seq_after_jump(restored, WallTime(20s));
  const Seq once_more = seq_after_jump(restored, WallTime(21s));
  CHECK(std::abs(number(lost) - number(again)) > 100'000);
  CHECK(std::abs(number(again) - number(once_more)) > 100'000);
  CHECK(std::abs(number(again) - number(seq_after_jump(restored, WallTime(20s), 1))) > 100'000);
  const WallTime stale = FakeClock().wall();
  CHECK(std::abs(number(seq_after_jump(Seq{5}, stale)) - number(seq_after_jump(Seq{9}, stale))) > 1000);
  CHECK(number(again) - number(restored) >= std::int64_t{1} << 32);
}

}  // namespace outboxd::test
