// Damage to the replica, or to the data that it copies.
#include <filesystem>

#include "collections/collections.hpp"
#include "json/writer.hpp"
#include "store/tables/damage.hpp"
#include "store/tables/dead_letters.hpp"
#include "store/tables/idempotency_keys.hpp"
#include "support/catch.hpp"
#include "support/harm.hpp"
#include "support/replica_rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {

namespace fs = std::filesystem;

using Catch::Contains;
using Stop = Rig::Stop;

TEST_CASE("replica: a missing, cut, altered or swapped object is found, and the last sound moment is offered") {
  Remote remote;
  ReplicaRig rig(remote);
  std::vector<std::pair<WallTime, Contents>> moments;
  for (int id = 0; id < 5; ++id) {
    rig.put("things/" + std::to_string(id));
    rig.sync();
    moments.emplace_back(last_at(rig), rig.contents());
  }
  const auto files = remote.files();
  REQUIRE(files.size() == 5);
  const std::string harm = GENERATE("missing", "cut", "altered", "swapped");
  INFO(harm);
  if (harm == "missing") fs::remove(files[2]);
  if (harm == "cut") fs::resize_file(files[2], fs::file_size(files[2]) - 1);
  if (harm == "altered") flip_bit(files[2], 200);
  if (harm == "swapped") fs::copy_file(files[3], files[2], fs::copy_options::overwrite_existing);

  for (const auto at : {std::optional<WallTime>(), std::optional(moments[2].first + 1s)}) {
    const Problem problem = refusal(remote, {.at = at});
    CHECK(problem.is(code::data_damaged));
    CHECK_THAT(problem.hint, Contains("--at " + format_time(moments[1].first)));
  }
  CHECK(remote.restore({.at = moments[1].first}) == moments[1].second);
  CHECK_THAT(refusal(remote, {.at = moments[0].first - 1ms}).what(), Contains("no moment as early"));

  // The box finds a gap by itself, and a drill tells it of the rest.
  if (harm == "missing") {
    rig.replicator->prune();
  } else {
    rig.replicator->start_afresh();
  }
  CHECK(rig.replicator->status().state == "copying");
  CHECK(rig.replicator->status().has_lost_history);
  rig.sync();
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: a table that the format lacks, as damage to a name leaves one, moves no other from its place") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.put("things/0");
  rig.sync();
  rig.reboot(Stop::clean);
  rig.store->writer().take_over([](Database& database) { database.script("CREATE TABLE alertr (name)"); });
  rig.put("things/1");
  rig.sync();
  CHECK(remote.restore().at("records").size() == 2);
}

TEST_CASE("replica: a damaged row is never copied, and the repaired database is") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.put_many(200, 200);
  rig.sync();
  const Contents sound = rig.contents();
  rig.put("things/last");
  const bool breaks_page = GENERATE(false, true);
  rig.reboot(Stop::clean, [&] {
    const std::string file = rig.folder.database();
    const std::size_t offset = offset_of(file, R"({"text":"version201"})");
    breaks_page ? overwrite(file, offset - offset % small_page_bytes, std::string(small_page_bytes, '\0'))
                : flip_bit(file, offset + 12);
  });
  rig.sync();
  CHECK(rig.replicator->status().last_error);
  CHECK(remote.restore() == sound);

  rig.run_for(2s);
  rig.sync();
  CHECK(rig.replicator->status().state == "ok");
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: a dead letter that reads wrongly for a while is not copied into a snapshot") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.destination("erp");
  rig.put("things/first");
  rig.store->writer().write([](Transaction& transaction) {
    transaction.database().run(
        "INSERT INTO dead_letters SELECT NULL, id, 1, 1, 1, '', 1, 'It said no', 0, x'', NULL, 0 FROM destinations");
  });
  // Enough for a snapshot of several objects.
  rig.put_many(3000, 3000);
  const auto set_error = [&](std::string_view error) {
    Database(rig.folder.database(), Database::Access::read_write).run("UPDATE dead_letters SET last_error = ?", error);
  };
  set_error("It said nn");
  rig.replicator->ship();
  CHECK(remote.puts == 0);
  CHECK(problem_code([&] {
          scan_dead_letters(*rig.store->readers().for_api(), {}, 0, 9, [](const auto& /*letter*/) { return true; });
        }) == "data_damaged");

  // The kill loses the sign of damage, and the log may bring the sound page back.
  const bool heals = GENERATE(true, false);
  rig.reboot(Stop::kill, [&] {
    if (heals) set_error("It said no");
  });
  rig.sync();
  rig.run_for(2s);
  rig.sync();
  CHECK(rig.replicator->status().state == "ok");
  CHECK(remote.restore().at("dead_letters") == rig.contents().at("dead_letters"));
  CHECK(rig.count("SELECT count(*) FROM dead_letters WHERE last_error != 'It said nn'") == 1);
}

TEST_CASE("replica: no change is copied with a damaged row of any table, and the box goes on by itself") {
  const std::string harm =
      GENERATE("UPDATE notes SET value = x'00' WHERE key = 'mine'", "UPDATE settled SET discarded = 0",
               "UPDATE counters SET value = value + (1 << 40) WHERE name = 'box_time'",
               "UPDATE sums SET sum = sum + 1 WHERE name = 'heads'", "UPDATE outbox SET at = at + 1",
               "UPDATE idempotency_keys SET at = at + 1");
  INFO(harm);
  Remote remote;
  ReplicaRig rig(remote);
  rig.destination("erp");
  rig.sync();
  rig.put("things/1");
  rig.store->writer().write([](Transaction& transaction) {
    Database& database = transaction.database();
    database.run("INSERT INTO notes SELECT id, 'mine', x'01' FROM destinations");
    database.run("INSERT INTO settled SELECT id, 1, 1, NULL FROM destinations");
    keep_reply(database, {"key", "print", transaction.now(), "[]"});
  });
  Database(rig.folder.database(), Database::Access::read_write).script(harm);
  const std::int64_t puts = remote.puts;
  rig.sync();
  CHECK(remote.puts == puts);

  rig.run_for(2s);
  rig.sync();
  CHECK(rig.replicator->status().state == "ok");
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: a damaged row that the box then changes or removes is not taken for a sound one") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.destination("erp");
  const auto change = [&](const char* sql) {
    rig.store->writer().write([&](Transaction& transaction) { transaction.database().run(sql); });
  };
  change("INSERT INTO settled SELECT id, 1, 1, NULL FROM destinations");
  rig.sync();
  Database(rig.folder.database(), Database::Access::read_write).run("UPDATE settled SET discarded = 0");
  change(GENERATE("UPDATE settled SET through_seq = 2", "DELETE FROM settled"));
  const std::int64_t puts = remote.puts;
  rig.sync();
  CHECK(remote.puts == puts);
  rig.run_for(2s);
  rig.sync();
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: a record that the box loses is still restored, however long the loss stands") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.put("things/1");
  rig.clock.advance(8 * 24h);
  rig.run_for(2s);
  rig.prune();
  rig.sync();
  const WallTime before = last_at(rig);
  const Contents sound = rig.contents();
  rig.reboot(Stop::clean, [&] {
    Database(rig.folder.database(), Database::Access::read_write).run(R"(UPDATE records SET data = '{"rot":1}')");
  });
  rig.scrub();
  rig.run_for(2s);
  REQUIRE(rig.has_alert("data_lost"));
  const auto pass_weeks = [&] {
    for (int week = 0; week < 4; ++week) {
      rig.engine->keep_house();
      rig.destination("erp", R"({"batch_size":)" + std::to_string(week + 1) + "}");
      rig.clock.advance(8 * 24h);
      rig.sync();
      rig.replicator->prune();
    }
  };
  pass_weeks();
  CHECK(std::ssize(remote.files()) < remote.puts - 2);
  CHECK(remote.restore({.at = before}) == sound);
  CHECK(remote.restore({.offers_another = true}).at("records") == sound.at("records"));

  rig.remove("things/1");
  rig.store->writer().write([](Transaction& transaction) { clear_damage(transaction.database()); });
  pass_weeks();
  CHECK(refusal(remote, {.at = before}).is(code::not_found));
}

TEST_CASE("replica: a database that is copied unsound is refused, and can be salvaged") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.put("things/1");
  rig.store->writer().write([](Transaction& transaction) { transaction.count_pruned(7); });
  rig.sync();
  CHECK_THAT(refusal(remote).hint, Contains("outboxd salvage"));
  CHECK(remote.restore({.salvages = true}).at("records") == rig.contents().at("records"));
}

TEST_CASE("replica: nothing is pruned in favour of a snapshot that has rotted") {
  Remote remote;
  ReplicaRig rig(remote);
  for (int week = 0; week < 2; ++week) {
    rig.put("things/1");
    rig.sync();
    rig.put("things/2");
    rig.clock.advance(8 * 24h);
  }
  const auto files = remote.files();
  flip_bit(files.back(), 200);
  rig.replicator->prune();
  CHECK(remote.files() == files);
  rig.sync();
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: a record that is lost after other damage is not brought back as it was before both") {
  Remote remote;
  ReplicaRig rig(remote);
  const auto lose = [&](const std::string& id) {
    rig.clock.advance(8 * 24h);
    rig.run_for(2s);
    rig.prune();
    rig.sync();
    rig.reboot(Stop::clean, [&] {
      Database(rig.folder.database(), Database::Access::read_write)
          .run(R"(UPDATE records SET data = '{"rot":1}', seq = 0 WHERE id = ?)", id);
    });
    rig.scrub();
    rig.run_for(2s);
    rig.sync();
  };
  rig.put("things/1");
  rig.put("things/2");
  lose("1");
  rig.put("things/2");
  lose("2");
  const auto records = remote.restore({.offers_another = true}).at("records");
  CHECK_THAT(records.at(0), Contains("version"));
  CHECK_THAT(records.at(1), !Contains("version"));
}

TEST_CASE("replica: a lost record is not brought back once another has its unique value") {
  Remote remote;
  ReplicaRig rig(remote);
  Collections collections(*rig.store);
  collections.put("users", CollectionSettings::read(JsonView::trusted(R"({"unique":[["email"]]})")),
                  [](bool /*exists*/) {});
  const auto put = [&](const char* id, const char* email) {
    const JsonText data = json_object("email", email);
    write(rig.store->writer(), {.ops = {Op{.key = {"users", id}, .data = data.view()}}});
  };
  put("ann", "ann@example.com");
  put("bob", "bob@example.com");
  rig.clock.advance(8 * 24h);
  rig.run_for(2s);
  rig.prune();
  rig.sync();
  Database(rig.folder.database(), Database::Access::read_write).run(R"(UPDATE records SET data = '{"rot":1}')");
  rig.scrub();
  rig.run_for(2s);
  REQUIRE(rig.has_alert("data_lost"));
  put("cy", "ann@example.com");
  rig.sync();
  const auto records = remote.restore({.offers_another = true}).at("records");
  REQUIRE(records.size() == 3);
  CHECK_THAT(records.at(0), !Contains("ann@"));
  CHECK_THAT(records.at(1), Contains("bob@"));
  CHECK_THAT(records.at(2), Contains("ann@"));
}

}  // namespace outboxd::test
