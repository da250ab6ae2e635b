#include <filesystem>

#include "collections/collections.hpp"
#include "json/writer.hpp"
#include "schedule/scheduled.hpp"
#include "support/catch.hpp"
#include "support/harm.hpp"
#include "support/replica_rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;

using Catch::Contains;
using Link = Remote::Link;
using Stop = Rig::Stop;

/// Records that do not compress, so that a few of them fill an object.
void put_large(Rig& rig, const std::string& id, std::size_t bytes = 40 * kib) {
  std::string text;
  while (text.size() < bytes) text += std::to_string(rig.random.next());
  const JsonText data = json_object("text", text);
  write(rig.store->writer(), {.ops = {Op{.key = {"large", id}, .data = data.view()}}});
}

void declare(Rig& rig, const std::string& settings) {
  Collections(*rig.store).put("things", CollectionSettings::read(JsonView::trusted(settings)), [](bool) {});
}

void erase(Rig& rig, const std::string& subject) {
  const Op op{.verb = Op::Verb::remove, .key = RecordKey::of_subject(subject), .erases = true};
  rig.engine->eraser().withdraw_through(write(rig.store->writer(), {.ops = {op}}).front().seq);
  while (rig.engine->eraser().pending() > 0) rig.engine->erase();
}

/// Does one thing that a box, its users or its link might do.
void act(ReplicaRig& rig, Random& random) {
  const std::string subject = "things/" + std::to_string(random.next() % 20);
  const auto pick = [&](auto... choices) { return std::array{choices...}[random.next() % sizeof...(choices)]; };
  switch (random.next() % 17) {
    case 0: problem_code([&] { rig.remove(subject); }); break;
    case 1: return put_large(rig, std::to_string(random.next() % 10));
    case 2: return rig.receiver.answer(pick(Verdict::delivered, Verdict::failed, Verdict::rejected));
    case 3: return rig.run_for(pick(1s, 5s));
    case 4: rig.remote.link = pick(Link::up, Link::up, Link::down, Link::refuses_puts, Link::loses_answers); break;
    case 5: return rig.reboot(pick(Stop::kill, Stop::power_cut));
    case 6:
      return declare(rig, pick("{}", R"({"indexes":[["text"]],"expire_after":"30s"})",
                               R"({"indexes":[["-n"]],"ids":"sequence"})"));
    case 7:
      if (problem_code([&] { rig.engine->destinations().remove("extra"); }) != "none") rig.destination("extra");
      break;
    case 8:
      rig.clock.jump_wall(pick(0h, 0h, 200h));
      rig.prune();
      problem_code([&] { rig.replicator->prune(); });
      break;
    case 9:
    case 10:
      rig.clock.advance(10s);
      rig.replicator->ship();
      break;
    case 11: return erase(rig, subject);
    case 12:
      return rig.store->writer().write([&](Transaction& transaction) {
        const WallTime now = transaction.wall();
        schedule_event(transaction, {subject, now + 15s, now, "reminder", subject, "", JsonText::trusted("{}")});
      });
    case 13:
      rig.engine->emit_scheduled();
      rig.engine->expire();
      break;
    default: rig.put(subject);
  }
}

}  // namespace

TEST_CASE("replica: through writes, kills, cut links and pruning, each moment is the database as it was") {
  const std::uint64_t seed = GENERATE(1, 2, 3);
  INFO("seed " << seed);
  SeededRandom random(seed);
  Remote remote;
  ReplicaRig rig(remote, seed);
  rig.destination("erp", R"({"retry":{"max_attempts":2}})");
  for (int round = 0; round < 5; ++round) {
    for (int step = 0; step < 30; ++step) act(rig, random);
    // Whatever state it was left in, it can be restored.
    if (rig.replicator->status().last_at) CHECK_NOTHROW(remote.restore());

    remote.link = Link::up;
    for (Collections collections(*rig.store); collections.step() < 1s;) {
    }
    rig.sync();
    REQUIRE(rig.replicator->status().state == "ok");
    REQUIRE(rig.replicator->status().lag == 0ms);
    REQUIRE(remote.restore() == rig.contents());
  }
}

TEST_CASE("replica: a snapshot is whole although rows change under it, and goes on after a cut and a kill") {
  Remote remote;
  ReplicaRig rig(remote);
  for (int id = 0; id < 40; ++id) put_large(rig, std::to_string(id));
  rig.replicator->ship();
  REQUIRE(rig.replicator->status().state == "copying");
  CHECK_THAT(refusal(remote).what(), Contains("first snapshot was never completed"));

  for (int id = 0; !rig.replicator->status().last_at; ++id) {
    // The id comes back with another rowid, while the snapshot may hold the old one.
    rig.remove("large/" + std::to_string(id));
    put_large(rig, std::to_string(id), 100);
    remote.link = Link::down;
    rig.replicator->ship();
    rig.reboot(Stop::kill);
    remote.link = Link::up;
    rig.replicator->ship();
  }
  CHECK(remote.restore() == rig.contents());
  CHECK(remote.puts > 4);
  CHECK(std::ranges::count_if(remote.files(), [](const auto& name) { return name.ends_with("-rs"); }) == 1);
}

TEST_CASE("replica: a small write costs under 1 KiB, a restart one object, and idling nothing") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.put_many(1000, 1000);
  rig.sync();
  const auto before = remote.bytes_put;
  for (int id = 0; id < 100; ++id) rig.put("things/" + std::to_string(id * 7));
  rig.sync();
  CHECK((remote.bytes_put - before) / 100 < 150);

  const auto puts = remote.puts + 1;
  rig.reboot(Stop::kill);
  rig.sync();
  const auto commits = rig.store->writer().commits();
  for (int hour = 0; hour < 48; ++hour) {
    rig.clock.advance(1h);
    rig.sync();
    rig.replicator->prune();
  }
  CHECK(remote.puts == puts);
  CHECK(rig.store->writer().commits() == commits);
}

TEST_CASE("replica: a sequence that is moved, and nothing else, is copied") {
  Remote remote;
  ReplicaRig rig(remote);
  declare(rig, R"({"ids":"sequence"})");
  rig.sync();
  Collections(*rig.store).set_next_id("things", 500);
  rig.sync();
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: old objects go, but no moment within keep, not the newest, and nothing that is not ours") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.sync();
  const std::vector<std::string> others{remote.folder.path() + "/notes.txt", remote.files().front() + ".copy"};
  for (const std::string& path : others) std::ofstream(path) << "mine";
  std::vector<std::pair<WallTime, Contents>> days;
  for (int day = 0; day < 18; ++day) {
    rig.clock.advance(24h);
    rig.put("things/" + std::to_string(day));
    rig.sync();
    rig.replicator->prune();
    days.emplace_back(last_at(rig), rig.contents());
  }
  CHECK(refusal(remote, {.at = days[2].first}).is(code::not_found));
  CHECK(remote.restore({.at = days[10].first + 1h}) == days[10].second);

  for (const Duration jump : {Duration(20 * 365 * 24h), Duration(-40 * 365 * 24h), Duration(20 * 365 * 24h)}) {
    rig.clock.jump_wall(jump);
    rig.put("things/0");
    for (int turn = 0; turn < 2; ++turn) {
      rig.sync();
      rig.replicator->prune();
    }
    CHECK(remote.restore() == rig.contents());
  }
  for (const std::string& path : others) CHECK(read_file(path) == "mine");
}

TEST_CASE("replica: an erased record is in no restored file, and has left within keep and a day") {
  Remote remote;
  ReplicaRig rig(remote);
  for (int version = 0; version < 30; ++version) {
    const JsonText data = json_object("name", repeated("Wilhelmina ", 1 + version * 7));
    write(rig.store->writer(), {.ops = {Op{.key = {"people", "1"}, .data = data.view()}}});
    rig.put_many(5, 100);
    if (version % 10 == 9) rig.sync();
  }
  const auto is_in_replica = [&] {
    return std::ranges::any_of(remote.files(), [&](const std::string& path) {
      const std::string name = path.substr(remote.folder.path().size() + 1);
      return fetch_content(*remote.open(), remote.keys, name).find("Wilhelmina") != std::string::npos;
    });
  };
  erase(rig, "people/1");
  rig.sync();
  REQUIRE(is_in_replica());
  const TempFolder restored;
  const DataFolder folder{restored.path()};
  remote.restore({}, &folder);
  CHECK(read_file(folder.database()).find("Wilhelmina") == std::string::npos);

  // The box is idle, and off at night.
  for (int hour = 0; hour < 8 * 24; hour += 6) {
    if (hour % 24 == 0) {
      rig.clock.advance(6h);
    } else {
      rig.reboot(Stop::clean, [&] { rig.clock.jump_wall(6h - 10min); });
      rig.clock.advance(10min);
    }
    rig.sync();
    rig.replicator->prune();
  }
  CHECK_FALSE(is_in_replica());
  rig.sync();
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: the change log gives way when the replica is away and the disk is nearly full") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.sync();
  remote.link = Link::down;
  rig.store->writer().write([&, key = std::string(mib, 'k')](Transaction& transaction) {
    transaction.database().run("INSERT INTO revoked_tokens VALUES (?)", Blob{key});
  });
  rig.free_bytes = 70 * mib;
  rig.sync();
  rig.sync();
  rig.put("things/1");
  CHECK(rig.count("SELECT count(*) FROM change_log") == 0);
  remote.link = Link::up;
  rig.sync();
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: after a key is rotated or added, the new key alone restores") {
  Remote remote;
  const bool had_key = GENERATE(true, false);
  if (!had_key) remote.keys = {};
  ReplicaRig rig(remote);
  rig.put("things/1");
  rig.sync();
  remote.keys = remote.keys.rotated();
  rig.reboot(Stop::clean);
  rig.sync();
  const TempFolder home;
  const std::string text = remote.keys.text();
  std::ofstream(home.path() + "/key") << text.substr(0, text.find('\n', text.find(remote.keys.current_id())) + 1);
  remote.keys = KeyRing::read(home.path() + "/key");
  REQUIRE(remote.keys.ids().size() == 1);
  CHECK(remote.restore() == rig.contents());
  remote.keys = KeyRing().rotated();
  CHECK_THAT(refusal(remote).hint, Contains("key_file"));
}

TEST_CASE("replica: a clean stop uploads the last changes, although the upload before it failed") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.sync();
  remote.link = Link::down;
  rig.put("things/1");
  rig.sync();
  REQUIRE(rig.replicator->status().last_error);
  remote.link = Link::up;
  rig.replicator->stop(3s);
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: a clean stop in the midst of a snapshot uploads the changes alone") {
  Remote remote;
  ReplicaRig rig(remote);
  for (int id = 0; id < 100; ++id) put_large(rig, std::to_string(id));
  rig.sync();
  remote.keys = remote.keys.rotated();
  rig.reboot(Stop::clean);
  rig.replicator->ship();
  REQUIRE(rig.replicator->status().snapshot_percent);
  rig.put("things/1");
  const std::int64_t before = remote.bytes_put;
  rig.replicator->stop(3s);
  CHECK(remote.bytes_put - before < 2 * kib);
  CHECK(remote.restore() == rig.contents());
  rig.reboot(Stop::clean);
  rig.sync();
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: with a long keep and an erasure every day, no object outstays it by more than a day") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.replica_settings.keep = 40 * 24h;
  rig.reboot(Stop::clean);
  std::vector<std::string> erasures;
  for (int day = 0; day < 65; ++day) {
    erase(rig, "people/" + std::to_string(day));
    rig.sync();
    erasures.push_back(remote.files().back());
    for (int half = 0; half < 2; ++half) {
      rig.clock.advance(12h);
      rig.sync();
      rig.replicator->prune();
    }
    if (day > 40) REQUIRE_FALSE(fs::exists(erasures.at(day - 40)));
  }
}

}  // namespace outboxd::test
