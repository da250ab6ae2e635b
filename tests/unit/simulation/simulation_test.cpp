#include "unit/simulation/simulation.hpp"

#include <algorithm>
#include <set>

#include "repair/inspection.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"

namespace outboxd::test {

TEST_CASE("simulation: through every fault, nothing is lost in silence, reused, revived, altered or early") {
  const auto seed = GENERATE(range(1, 41));
  INFO("Repeat this with: ./dev simulate " << seed << " --log");
  const std::string fault = simulate(static_cast<std::uint64_t>(seed));
  INFO(fault);
  CHECK(fault.empty());
}

TEST_CASE("power cut: sectors torn amid a commit or a checkpoint lose nothing, and raise nothing") {
  const auto seed = GENERATE(range(1, 21));
  INFO("Seed " << seed);
  SeededRandom dice(static_cast<std::uint64_t>(seed));
  Rig rig;
  rig.destination("erp");
  std::set<Seq> acknowledged;
  for (int cut = 0; cut < 3; ++cut) {
    rig.disk.cut_power_at_sync(static_cast<int>(1 + dice.next() % 20));
    problem_code([&] {
      for (;;) {
        rig.put_many(static_cast<int>(dice.next() % 40), 100);
        acknowledged.insert(rig.put("orders/" + std::to_string(dice.next() % 9)));
        if (dice.next() % 3 == 0) rig.run_for(1s);
        if (dice.next() % 4 == 0) rig.store->writer().write([](Transaction& each) { each.shrink_log_afterwards(); });
      }
    });
    rig.restart(Rig::Stop::power_cut);
    rig.run_for(1s);
    REQUIRE(rig.count("SELECT count(*) FROM damage") == 0);
    REQUIRE_FALSE(rig.has_alert("storage_damaged"));
  }
  const auto seqs = rig.receiver.seqs("erp");
  CHECK(std::ranges::includes(std::set(seqs.begin(), seqs.end()), acknowledged));
  CHECK(survey(*rig.store->readers().open_another()).findings.empty());
}

}  // namespace outboxd::test
