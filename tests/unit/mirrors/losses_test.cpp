#include "backup/restore.hpp"
#include "store/tables/records.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

/// A box with a mirror that can be listed.
struct Mirrored : Rig {
  Mirrored() { destination("mirror", R"({"kind":"versioned"})"); }

  void back_up() { store->readers().open_another()->run("VACUUM INTO ?", backups.path() + "/backup.db"); }

  /// Into a folder that knows nothing of what came after the backup.
  void restore_backup() {
    stop(Stop::kill);
    folder = {backups.path() + "/restored"};
    restore({backups.path() + "/backup.db", folder, false, clock.wall(), [](Database& /*database*/) {}});
    start();
  }

  void erase(const std::string& subject) {
    write(store->writer(),
          {.ops = {Op{.verb = Op::Verb::remove, .key = RecordKey::of_subject(subject), .erases = true}}});
  }

  Differences reconcile(LostRecords lost) {
    run_for(1min);
    const Differences found = engine->reconciler().reconcile("mirror", false, lost);
    run_for(1min);
    return found;
  }

  std::string in_mirror(const std::string& subject) const {
    const auto row = mirror_servers.rows.find(subject);
    return row == mirror_servers.rows.end() ? "" : row->second.data.value().view()["text"].string();
  }

  std::string in_box(const std::string& subject) {
    const auto record = find_record(*store->readers().for_api(), RecordKey::of_subject(subject));
    return record ? record->data.view()["text"].string() : "";
  }

  TempFolder backups;
};

}  // namespace

TEST_CASE("mirror: what a restore has lost is kept and counted, until it is adopted or removed") {
  const auto choice = GENERATE(LostRecords::adopt, LostRecords::remove);
  Mirrored rig;
  rig.destination("hook");
  rig.put("things/changed");
  rig.put("things/deleted");
  rig.back_up();
  rig.put("things/changed");
  rig.put("things/new");
  rig.remove("things/deleted");
  rig.run_for(1min);
  const WallTime created_at = rig.mirror_servers.rows.at("things/new").created_at;
  rig.restore_backup();
  rig.run_for(1min);
  CHECK(rig.has_alert("mirror_ahead"));
  CHECK(rig.in_mirror("things/changed") == "version3");
  CHECK(rig.in_mirror("things/new") == "version4");
  CHECK(rig.in_mirror("things/deleted") == "version2");
  rig.restart(Rig::Stop::clean);
  CHECK(rig.has_alert("mirror_ahead"));

  const bool adopts = choice == LostRecords::adopt;
  const std::size_t heard = rig.receiver.seqs("hook").size();
  const Differences found = rig.reconcile(choice);
  CHECK(found.lost == 2);
  CHECK(found.adopted == (adopts ? 2 : 0));
  CHECK(rig.in_box("things/changed") == (adopts ? "version3" : "version1"));
  CHECK(rig.in_box("things/new") == (adopts ? "version4" : ""));
  for (const char* subject : {"things/changed", "things/new"}) CHECK(rig.in_mirror(subject) == rig.in_box(subject));
  if (adopts) CHECK(rig.mirror_servers.rows.at("things/new").created_at == created_at);
  CHECK(rig.receiver.seqs("hook").size() == heard);
  CHECK(!rig.has_alert("mirror_ahead"));
  const Differences left = rig.reconcile(LostRecords::keep);
  CHECK(left.missing + left.stale + left.extra + left.lost == 0);
}

TEST_CASE("mirror: a removal that was owed in the backup spares a version that came later") {
  Mirrored rig;
  rig.put("things/1");
  rig.run_for(1min);
  rig.remove("things/1");
  rig.back_up();
  rig.put("things/1");
  rig.run_for(1min);
  rig.restore_backup();
  CHECK(rig.reconcile(LostRecords::keep).lost == 1);
  CHECK(rig.in_mirror("things/1") == "version2");
}

TEST_CASE("mirror: a write or an erasure after the restore replaces what was lost") {
  Mirrored rig;
  rig.back_up();
  rig.put("things/written");
  rig.put("things/erased");
  rig.run_for(1min);
  rig.restore_backup();
  rig.put("things/written");
  rig.erase("things/erased");
  CHECK(rig.reconcile(LostRecords::keep).lost == 0);
  CHECK(rig.in_mirror("things/written") == "version3");
  CHECK(rig.in_mirror("things/erased").empty());
}

TEST_CASE("mirror: a new box adopts what one of its name wrote, however far that one's seq had come") {
  Mirrored rig;
  const Seq far_ahead{std::int64_t{1} << 52};
  rig.mirror_servers.rows["things/1"] = {
      {"things", "1"}, far_ahead, json_object("text", "old"), rig.clock.wall(), rig.clock.wall()};
  CHECK(rig.reconcile(LostRecords::adopt).adopted == 1);
  CHECK(rig.in_box("things/1") == "old");
  CHECK(rig.put("things/1") > far_ahead);
  rig.run_for(1min);
  CHECK(rig.in_mirror("things/1") == "version1");
}

}  // namespace outboxd::test
