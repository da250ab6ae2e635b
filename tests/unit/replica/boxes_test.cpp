// Several boxes, and one replica.
#include <filesystem>

#include "backup/restore.hpp"
#include "replica/succession.hpp"
#include "support/catch.hpp"
#include "support/replica_rig.hpp"

namespace outboxd::test {

namespace fs = std::filesystem;

using Stop = Rig::Stop;

namespace {

void restore_backup(ReplicaRig& rig, const std::string& backup) {
  restore({.source = backup,
           .folder = rig.folder,
           .force = true,
           .now = rig.clock.wall(),
           .prepare = [](Database&) {},
           .succeed = succeed_replaced_box});
}

}  // namespace

TEST_CASE("replica: a box with other data writes nothing, and alerts") {
  Remote remote;
  ReplicaRig original(remote);
  original.put("things/1");
  original.sync();
  const auto files = remote.files();

  ReplicaRig empty(remote, 2);
  for (int week = 0; week < 3; ++week) {
    empty.put("things/2");
    empty.clock.advance(8 * 24h);
    empty.sync();
    empty.replicator->prune();
  }
  CHECK(empty.alerts("replica_conflict"));
  CHECK(empty.count("SELECT count(*) FROM change_log") == 0);
  CHECK(remote.files() == files);
}

TEST_CASE("replica: a restored box carries on, and its ancestor's objects go after keep") {
  Remote remote;
  ReplicaRig original(remote);
  original.put("things/1");
  original.sync();
  const WallTime wanted = last_at(original);
  original.put("things/mistake");
  original.sync();
  const auto old_files = remote.files();

  // Its calendar is behind, and still its data comes first.
  ReplicaRig successor(remote, 2);
  successor.clock.jump_wall(-24h);
  successor.restore_from_replica({.at = wanted});
  successor.put("things/2");
  successor.sync();
  CHECK_FALSE(successor.alerts("replica_conflict"));
  CHECK(successor.count("SELECT count(*) FROM records") == 2);
  CHECK(remote.restore() == successor.contents());
  successor.replicator->prune();
  CHECK(fs::exists(old_files.front()));

  successor.clock.advance(9 * 24h);
  successor.replicator->prune();
  for (const std::string& file : old_files) CHECK_FALSE(fs::exists(file));
  CHECK(remote.restore() == successor.contents());
}

TEST_CASE("replica: two boxes with the same past keep to a branch each, and both alert") {
  Remote remote;
  ReplicaRig original(remote);
  original.put("things/1");
  original.sync();
  ReplicaRig twin(remote, 2);
  const bool is_clone = GENERATE(true, false);
  is_clone ? twin.clone(original) : twin.restore_from_replica();
  const bool twin_starts = GENERATE(true, false);

  for (int turn = 0; turn < 8; ++turn) {
    ReplicaRig& box = (turn % 2 == 0) == twin_starts ? twin : original;
    box.put("things/" + std::to_string(turn + 10));
    box.clock.advance(5 * 24h);
    box.sync();
    box.replicator->prune();
  }
  for (ReplicaRig* box : {&original, &twin}) {
    CHECK(box->alerts("replica_conflict"));
    CHECK(remote.restore({.branch = box->replicator->status().branch.text()}) == box->contents());
  }
  if (!twin_starts) CHECK(remote.restore() == original.contents());

  fs::remove_all(remote.folder.path() + '/' + twin.replicator->status().branch.text());
  original.clock.advance(1min);
  original.sync();
  CHECK_FALSE(original.alerts("replica_conflict"));
  CHECK(remote.restore() == original.contents());
}

TEST_CASE("replica: a backup that is restored elsewhere does not supersede what came later") {
  Remote remote;
  ReplicaRig rig(remote);
  rig.put("things/1");
  rig.sync();
  const TempFolder stick;
  const std::string backup = stick.path() + "/backup.db";
  rig.store->readers().open_another()->run("VACUUM INTO ?", backup);
  rig.put("things/2");
  rig.sync();
  const Contents latest = rig.contents();

  rig.reboot(Stop::clean, [&] {
    remove_path(rig.folder.path);
    restore_backup(rig, backup);
  });
  rig.put("things/3");
  rig.sync();
  CHECK(rig.alerts("replica_conflict"));
  CHECK(remote.restore() == latest);
  CHECK(remote.restore({.branch = rig.replicator->status().branch.text()}) == rig.contents());
}

TEST_CASE("replica: a box that is restored over its own folder succeeds itself") {
  Remote remote;
  ReplicaRig rig(remote);
  const TempFolder stick;
  const std::string backup = stick.path() + "/backup.db";
  const bool was_replicating = GENERATE(true, false);
  rig.put("things/1");
  if (was_replicating) rig.sync();
  rig.store->readers().open_another()->run("VACUUM INTO ?", backup);
  rig.put("things/2");
  rig.sync();
  const WallTime before = last_at(rig);
  const Contents replaced = rig.contents();
  rig.put("things/3");
  remote.link = GENERATE(Remote::Link::up, Remote::Link::loses_answers);
  rig.sync();
  remote.link = Remote::Link::up;
  const auto old_files = remote.files();

  rig.reboot(Stop::kill, [&] { restore_backup(rig, backup); });
  rig.put("things/4");
  rig.sync();
  CHECK(rig.replicator->status().state == "ok");
  CHECK(rig.count("SELECT count(*) FROM records") == 2);
  CHECK(remote.restore() == rig.contents());
  rig.clock.advance(12h);
  rig.sync();
  rig.clock.advance(6 * 24h);
  rig.replicator->prune();
  CHECK(remote.restore({.at = before}) == replaced);
  for (const std::string& file : old_files) CHECK(fs::exists(file));

  rig.clock.advance(24h);
  rig.replicator->prune();
  for (const std::string& file : old_files) CHECK_FALSE(fs::exists(file));
  CHECK(remote.restore() == rig.contents());
}

TEST_CASE("replica: a box whose last boot was in 2099 does not come before one that wrote after it") {
  Remote remote;
  ReplicaRig original(remote);
  original.sync();
  ReplicaRig twin(remote, 2);
  twin.restore_from_replica();
  twin.sync();
  twin.reboot(Stop::kill, [&] { twin.clock.jump_wall(72 * 365 * 24h); });
  twin.clock.advance(11min);
  twin.put("things/twin");
  twin.sync();
  original.clock.advance(1h);
  original.put("things/1");
  original.sync();
  CHECK(remote.restore() == original.contents());
}

TEST_CASE("replica: an ancestor goes after keep and no sooner, whatever its calendar or its successor's said") {
  Remote remote;
  ReplicaRig original(remote);
  original.clock.jump_wall(GENERATE(0h, 7 * 24h, 72 * 365 * 24h));
  original.clock.advance(11min);
  original.put("things/1");
  original.sync();
  const std::string old_file = remote.files().front();
  ReplicaRig successor(remote, 2);
  successor.restore_from_replica();
  successor.sync();
  successor.clock.jump_wall(GENERATE(0h, 30 * 24h));
  for (const bool is_kept : {true, false}) {
    successor.clock.advance(4 * 24h);
    successor.sync();
    successor.replicator->prune();
    CHECK(fs::exists(old_file) == is_kept);
  }
  CHECK(remote.restore() == successor.contents());
}

TEST_CASE("replica: a branch that restores passed over is kept and alerted on, and the line they took goes") {
  Remote remote;
  ReplicaRig original(remote);
  original.put("things/1");
  original.sync();
  ReplicaRig twin(remote, 2);
  twin.clone(original);
  const auto write_turns = [](ReplicaRig& box, int turns) {
    for (int turn = 0; turn < turns; ++turn) {
      box.put("things/" + std::to_string(turn));
      box.sync();
    }
  };
  write_turns(original, 1);
  write_turns(twin, 5);
  write_turns(original, GENERATE(0, 4, 5, 6, 20));
  const std::string aside = twin.replicator->status().branch.text();
  const auto line = original.replicator->status().branch.text();

  ReplicaRig successor(remote, 3);
  for (int restores = 0; restores < 2; ++restores) {
    successor.restore_from_replica();
    write_turns(successor, 7);
    CHECK(successor.alerts("replica_conflict"));
    CHECK(remote.restore() == successor.contents());
  }
  successor.clock.advance(9 * 24h);
  for (int day = 0; day < 2; ++day) {
    successor.replicator->prune();
    successor.clock.advance(24h);
  }
  CHECK(remote.restore({.branch = aside}) == twin.contents());
  CHECK(refusal(remote, {.branch = line}).is(code::not_found));
  CHECK(remote.restore() == successor.contents());

  fs::remove_all(remote.folder.path() + '/' + aside);
  successor.sync();
  CHECK_FALSE(successor.alerts("replica_conflict"));
}

TEST_CASE("replica: a restored box outdoes a snapshot whose upload the replaced one never heard the end of") {
  Remote remote;
  ReplicaRig rig(remote);
  const TempFolder stick;
  const std::string backup = stick.path() + "/backup.db";
  rig.store->readers().open_another()->run("VACUUM INTO ?", backup);
  rig.clock.advance(1h);
  rig.put("things/1");
  remote.link = Remote::Link::loses_answers;
  rig.sync();
  remote.link = Remote::Link::up;
  rig.reboot(Stop::kill, [&] { restore_backup(rig, backup); });
  rig.put("things/2");
  rig.sync();
  CHECK(rig.replicator->status().state == "ok");
  CHECK(remote.restore() == rig.contents());
}

}  // namespace outboxd::test
