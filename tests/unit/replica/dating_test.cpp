#include <filesystem>

#include "support/catch.hpp"
#include "support/replica_rig.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;

using Catch::Contains;
using Stop = Rig::Stop;

/// A rig that knows the true time, whatever its calendar says, and what it held at each moment.
class DatedRig : public ReplicaRig {
 public:
  using ReplicaRig::ReplicaRig;

  WallTime truth() const { return clock.wall() - error_; }
  Duration error_of_1970() const { return -truth().time_since_epoch(); }
  void set_error(Duration error) { clock.jump_wall(error - std::exchange(error_, error)); }

  /// Starts the next morning, with a calendar that is wrong by `error`.
  void sleep(Duration error) {
    reboot(Stop::kill, [&] {
      clock.jump_wall(14h);
      set_error(error);
    });
  }

  /// Returns the true time of the last moment.
  WallTime work(int hours) {
    for (int hour = 0; hour < hours; ++hour) {
      clock.advance(1h);
      put("things/" + std::to_string(held.size()));
      sync();
      replicator->prune();
      held.emplace_back(truth(), contents().at("records"));
    }
    return truth();
  }

  std::vector<std::pair<WallTime, std::vector<std::string>>> held;

 private:
  Duration error_{};
};

constexpr Duration until_2099 = 72 * 365 * 24h;

}  // namespace

TEST_CASE("replica: a calendar that is set after a wrong start prunes nothing early, and corrects its moments") {
  Remote remote;
  DatedRig rig(remote);
  rig.work(2);
  const Duration error =
      GENERATE_REF(rig.error_of_1970(), Duration(-14h), Duration(-30 * 24h), Duration(3h), until_2099);
  INFO(error.count());
  rig.sleep(error);
  rig.replicator->start_afresh();
  rig.work(2);
  rig.set_error(0ms);
  rig.work(2);
  rig.sleep(0ms);
  rig.work(1);
  CHECK(std::ssize(remote.files()) == remote.puts);
  for (const auto& [time, records] : rig.held) CHECK(remote.restore({.at = time + 1min}).at("records") == records);
  CHECK(rig.replicator->status().last_at == rig.truth());
}

TEST_CASE("replica: a time in a run that never knew the time is refused, and its moments are had by number") {
  Remote remote;
  DatedRig rig(remote);
  rig.work(2);
  const Duration error = GENERATE_REF(rig.error_of_1970(), Duration(-30 * 24h), until_2099);
  INFO(error.count());
  rig.sleep(error);
  const WallTime in_doubt = rig.work(2);
  const std::int64_t number = rig.replicator->status().last_moment;
  rig.sleep(0ms);
  rig.work(2);

  const Problem problem = refusal(remote, {.at = in_doubt - 30min});
  CHECK_THAT(problem.what(), Contains("clock was wrong"));
  CHECK_THAT(problem.hint, Contains("--moment"));
  CHECK(remote.restore({.number = number}).at("records") == rig.held.at(3).second);
  CHECK(remote.restore({.at = rig.held.at(4).first + 1min}).at("records") == rig.held.at(4).second);
  CHECK(remote.restore() == rig.contents());

  // Nothing of that run is kept for longer than the rest.
  const auto files = remote.files();
  for (int day = 0; day < 16; ++day) {
    rig.clock.advance(23h);
    rig.work(1);
  }
  for (const std::string& file : files) CHECK_FALSE(fs::exists(file));
}

TEST_CASE("replica: a correction that a kill kept from being uploaded is told by the next run") {
  Remote remote;
  DatedRig rig(remote);
  const WallTime evening = rig.work(1);
  rig.sleep(-14h);
  rig.work(2);
  rig.set_error(0ms);
  rig.put("things/unsent");
  rig.sleep(0ms);
  rig.work(1);
  CHECK_THAT(refusal(remote, {.at = evening + 5h}).what(), Contains("clock was wrong"));
  CHECK(remote.restore({.at = evening}).at("records") == rig.held.front().second);
}

TEST_CASE("replica: names that have only a time are dated by their neighbours where it is of 1970") {
  const WallTime noon = FakeClock().wall();
  const ObjectName before{.number = 1, .time = noon};
  const ObjectName unset{.number = 2, .time = WallTime(5min)};
  const ObjectName after{.number = 3, .time = noon + 20h};
  const std::array line{&before, &unset, &after, &unset};
  const auto dates = date_objects(line);
  CHECK((dates[0].is_known() && dates[0].latest == noon));
  CHECK((dates[1].earliest == noon + 1ms && dates[1].latest == after.time - 1ms));
  CHECK((dates[2].is_known() && dates[2].latest == after.time));
  CHECK((dates[3].earliest == after.time + 1ms && dates[3].latest == WallTime::max()));
}

}  // namespace outboxd::test
