#include "repair/scrub.hpp"

#include "store/tables/counters.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"

namespace outboxd::test {

using Stop = Rig::Stop;

TEST_CASE("scrub: a week of nights counts, and a start in 2099 stops no later pass") {
  Rig rig;
  const auto passes_in = [&](int days) {
    int passes = 0;
    while (days-- > 0) {
      rig.stop(Stop::clean);
      rig.clock.jump_wall(23h);
      rig.start();
      rig.clock.advance(1h);
      rig.engine->scrub();
      passes += rig.engine->is_scrubbing() ? 1 : 0;
      while (rig.engine->is_scrubbing()) rig.engine->scrub();
    }
    return passes;
  };
  CHECK(passes_in(6) == 0);
  CHECK(passes_in(1) == 1);
  rig.clock.jump_wall(72 * 365 * 24h);
  CHECK(passes_in(1) == 0);
  rig.stop(Stop::clean);
  rig.clock.jump_wall(-72 * 365 * 24h);
  rig.start();
  CHECK(passes_in(7) == 1);
}

TEST_CASE("scrub: it saves its position hourly and nothing else, and goes on from there") {
  Rig rig;
  rig.put_many(6000, 6000);
  rig.run_for(1s);
  const auto commits_of = [&](int steps) {
    const auto before = rig.store->writer().commits();
    while (steps-- > 0) rig.engine->scrub();
    return rig.store->writer().commits() - before;
  };
  rig.clock.advance(6 * 24h);
  CHECK(commits_of(1) == 0);
  CHECK_FALSE(rig.engine->is_scrubbing());
  rig.clock.advance(24h);
  CHECK(commits_of(4) == 0);
  rig.clock.advance(1h);
  CHECK(commits_of(2) == 1);

  rig.restart(Stop::power_cut);
  REQUIRE(rig.engine->is_scrubbing());
  CHECK(read_counter(*rig.store->readers().for_api(), "scrub/position") > 0);
  while (rig.engine->is_scrubbing()) rig.engine->scrub();
  CHECK(Scrub::last_finished(*rig.store->readers().for_api()) == rig.clock.wall());
  CHECK(commits_of(3) == 0);
}

}  // namespace outboxd::test
