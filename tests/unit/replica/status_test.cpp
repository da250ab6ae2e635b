#include <filesystem>

#include "json/writer.hpp"
#include "replica/drill.hpp"
#include "support/catch.hpp"
#include "support/replica_rig.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;

using Link = Remote::Link;
using Stop = Rig::Stop;

}  // namespace

TEST_CASE("replica: away for a month, it alerts and catches up; past its limit, the change log stops growing") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.sync();
  remote.link = GENERATE(Link::down, Link::refuses_puts);
  rig.put_many(300, 100);
  rig.sync();
  CHECK_FALSE(rig.alerts("replica_behind"));
  rig.clock.advance(30 * 24h);
  rig.sync();
  CHECK(rig.alerts("replica_behind"));
  CHECK(rig.replicator->status().lag >= 30 * 24h);

  if (GENERATE(false, true)) {
    const std::string key(mib, 'k');
    for (int turn = 0; turn < 20; ++turn) {
      rig.store->writer().write([&](Transaction& transaction) {
        transaction.database().run("INSERT INTO revoked_tokens VALUES (?)", Blob{key});
        transaction.database().run("DELETE FROM revoked_tokens");
      });
    }
    CHECK(rig.count("SELECT sum(length(keys)) FROM change_log") < 19 * mib);
    rig.put("things/late");
    rig.sync();
    CHECK(rig.count("SELECT count(*) FROM change_log") == 0);
    CHECK(rig.replicator->status().lag >= 30 * 24h);
  }
  remote.link = Link::up;
  rig.sync();
  CHECK_FALSE(rig.alerts("replica_behind"));
  CHECK(rig.count("SELECT count(*) FROM change_log") == 0);
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: it is not ok while its last try failed, whether it was never filled or the box is idle") {
  Remote remote;
  ReplicaRig rig(remote);
  const auto state = [&] { return std::string(rig.replicator->status().state); };
  remote.link = GENERATE(Link::down, Link::refuses_puts);
  rig.replicator->ship();
  CHECK(state() == "failing");
  remote.link = Link::up;
  rig.sync();
  CHECK(state() == "ok");

  remote.link = Link::down;
  rig.sync();
  CHECK(state() == "failing");
  CHECK_FALSE(rig.alerts("replica_behind"));
  rig.clock.advance(1min);
  rig.sync();
  CHECK(rig.alerts("replica_behind"));
  rig.reboot(Stop::kill);
  CHECK(state() != "ok");

  remote.link = Link::up;
  rig.sync();
  CHECK(state() == "ok");
  CHECK_FALSE(rig.alerts("replica_behind"));
  CHECK_FALSE(rig.replicator->status().has_lost_history);
}

TEST_CASE("replica: one that was emptied is filled again, and says for keep that its history was lost") {
  Remote remote;
  ReplicaRig rig(remote);
  const auto status = [&] { return rig.replicator->status(); };
  rig.put("things/1");
  rig.sync();
  CHECK(status().first_at == last_at(rig));
  fs::remove_all(fs::path(remote.files().front()).parent_path());
  remote.link = Link::refuses_puts;
  rig.sync();
  CHECK(status().state != "ok");
  CHECK_FALSE(status().last_at);
  CHECK(status().has_lost_history);

  remote.link = Link::up;
  rig.reboot(Stop::kill);
  rig.sync();
  CHECK(status().state == "ok");
  CHECK(status().has_lost_history);
  CHECK(rig.alerts("replica_history_lost"));
  CHECK(status().first_at == rig.clock.wall());
  CHECK(remote.restore({.at = status().first_at}) == rig.contents());

  rig.clock.advance(7 * 24h);
  rig.replicator->prune();
  CHECK_FALSE(status().has_lost_history);
  CHECK_FALSE(rig.alerts("replica_history_lost"));
}

TEST_CASE("replica: an old object that goes missing shortens the history in the status, and pruning loses none") {
  Remote remote;
  ReplicaRig rig(remote);
  const auto status = [&] { return rig.replicator->status(); };
  for (int day = 0; day < 18; ++day) {
    rig.clock.advance(24h);
    rig.put("things/1");
    rig.sync();
    rig.replicator->prune();
    REQUIRE_FALSE(status().has_lost_history);
  }
  rig.sync();
  rig.replica_settings.keep = 30 * 24h;
  rig.reboot(Stop::clean);
  rig.replicator->prune();
  CHECK_FALSE(status().has_lost_history);
  CHECK(status().first_at.value() < rig.clock.wall() - 7 * 24h);
  CHECK_NOTHROW(remote.restore({.at = status().first_at}));

  fs::remove(remote.files().at(2));
  rig.clock.advance(24h);
  rig.replicator->prune();
  rig.sync();
  CHECK(status().state == "ok");
  CHECK(status().has_lost_history);
  CHECK(status().first_at == status().snapshot_at);
  CHECK_NOTHROW(remote.restore({.at = status().first_at}));
}

TEST_CASE("replica: removals that keep failing raise an alert that outlives a restart, until they work") {
  Remote remote;
  ReplicaRig rig(remote);
  remote.link = Link::refuses_removals;
  for (int week = 0; week < 5; ++week) {
    rig.put("things/1");
    rig.sync();
    rig.clock.advance(8 * 24h);
    rig.replicator->prune();
  }
  CHECK(rig.alerts("replica_not_pruned"));
  remote.link = Link::down;
  rig.reboot(Stop::kill);
  rig.replicator->prune();
  CHECK(rig.alerts("replica_not_pruned"));
  remote.link = Link::up;
  rig.replicator->prune();
  CHECK_FALSE(rig.alerts("replica_not_pruned"));
  rig.reboot(Stop::kill);
  CHECK_FALSE(rig.alerts("replica_not_pruned"));
  CHECK(std::ssize(remote.files()) < remote.puts);
}

TEST_CASE("replica: a drill that finds nothing at all points to the disk") {
  Remote remote;
  remote.keys = {};
  ReplicaRig rig(remote);
  rig.sync();
  Drill drill(*rig.store, rig.engine->alerts(), *rig.replicator, rig.replica_settings, "",
              [&](const ObjectStore::Stop& /*stop*/) { return remote.open(); });
  fs::remove_all(remote.folder.path());
  drill.request();
  drill.run_once();
  JsonWriter out;
  drill.write_status(out);
  CHECK_THAT(out.take(), Catch::Contains("its disk is not attached"));
}

TEST_CASE("replica: the first drill comes five minutes after the first snapshot, also of a restored box") {
  Remote remote;
  remote.keys = {};
  ReplicaRig rig(remote);
  std::optional<Drill> drill;
  const auto attach = [&] {
    drill.emplace(*rig.store, rig.engine->alerts(), *rig.replicator, rig.replica_settings, "",
                  [&](const ObjectStore::Stop& /*stop*/) { return remote.open(); });
  };
  const auto drills_within = [&](Duration span) {
    const auto status = [&](std::string_view name) {
      JsonWriter out;
      drill->write_status(out);
      const JsonText json = out.take_json();
      return json.view()[name].string();
    };
    const std::string last = status("last_at");
    for (const Duration step : {Duration(), span, Duration()}) {
      rig.clock.advance(step);
      drill->run_once();
    }
    CHECK(status("last_error") == "null");
    return status("last_at") != last;
  };
  rig.put("things/1");
  for (int life = 0; life < 2; ++life) {
    attach();
    CHECK_FALSE(drills_within(1h));
    rig.sync();
    CHECK_FALSE(drills_within(4min));
    CHECK(drills_within(1min));

    drill.reset();
    rig.reboot(Stop::clean);
    attach();
    CHECK_FALSE(drills_within(6 * 24h));
    CHECK(drills_within(24h));
    rig.sync();
    drill.reset();
    rig.restore_from_replica();
  }

  rig.replica_settings.drill_every.reset();
  attach();
  rig.sync();
  CHECK_FALSE(drills_within(1h));
}

}  // namespace outboxd::test
