#include "store/checkpoints.hpp"
#include "repair/inspection.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {

TEST_CASE("checkpoints: the log stays bounded under writes that never pause, and a power cut amid them loses none") {
  const int syncs_until_cut = GENERATE(80, 95, 170);
  Rig rig;
  const JsonText record = json_object("text", std::string(100 * kib, 'x'));
  rig.disk.cut_power_at_sync(syncs_until_cut);
  int written = 0;
  const auto write_next = [&] {
    write(rig.store->writer(), {.ops = {Op{.key = {"notes", std::to_string(written)}, .data = record.view()}}});
    ++written;
  };
  while (problem_code(write_next) == "none") REQUIRE(file_bytes(rig.folder.database() + "-wal") < 24 * mib);
  REQUIRE(written > syncs_until_cut / 2);
  rig.restart(Rig::Stop::power_cut);
  CHECK(rig.count("SELECT count(*) FROM records") >= written);
  CHECK(survey(*rig.store->readers().open_another()).findings.empty());
}

TEST_CASE("checkpoints: a slice whose sync fails is copied again") {
  Rig rig;
  rig.put_many(100, 100);
  // A reader keeps the slice from the end of the log, as commits beside it do.
  const auto reader = rig.store->readers().open_another();
  Rows snapshot = reader->query("SELECT * FROM records");
  REQUIRE(snapshot.next());
  rig.put("things/last");
  const auto copy = [&] { return copy_log(rig.folder.database(), rig.disk.sqlite_vfs()); };
  // The first sync is the log's.
  rig.disk.cut_power_at_sync(2);
  CHECK(copy() == 0);
  rig.disk.end_cut();
  const int syncs = rig.disk.syncs();
  CHECK(copy() > 0);
  CHECK(rig.disk.syncs() == syncs + 2);
}

}  // namespace outboxd::test
