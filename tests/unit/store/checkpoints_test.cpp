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

}  // namespace outboxd::test
