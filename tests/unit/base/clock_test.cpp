#include <fmt/core.h>

#include <memory>

#include "support/catch.hpp"
#include "unit/simulation/calendar.hpp"

namespace outboxd::test {
namespace {

constexpr Duration settle = 10min;
constexpr Duration day = 24h;

/// A clock that is saved and started again as a data folder's is.
struct Board {
  FakeClock time;
  std::unique_ptr<BoxClock> clock = std::make_unique<BoxClock>(time);
  SavedClock saved;

  void run_for(Duration duration) {
    clock->read();
    time.advance(duration);
    clock->read();
  }
  void set(WallTime calendar) {
    time.jump_wall(calendar - time.wall());
    clock->read();
  }
  void stop() { saved = {clock->now(), clock->read().timeline->periods()}; }
  void start() { clock = std::make_unique<BoxClock>(time, saved); }
  void boot_at(WallTime calendar) {
    stop();
    time.jump_wall(calendar - time.wall());
    start();
  }
  void off_for(Duration off) { boot_at(time.wall() + off); }
  std::int64_t minutes_since(Instant instant) const {
    return std::chrono::round<std::chrono::minutes>(clock->age(instant)).count();
  }
};

}  // namespace

TEST_CASE("clock: time off counts once it has settled over however many starts, and a few minutes at once") {
  Board board;
  const Instant written = board.clock->now();
  board.off_for(4min);
  CHECK(board.minutes_since(written) == 4);
  board.off_for(14h);
  const Instant in_the_morning = board.clock->now();
  for (const int minutes : {7, 10, 13}) {
    board.run_for(3min);
    CHECK(board.minutes_since(written) == minutes);
    board.off_for(1ms);
  }
  board.run_for(1min);
  CHECK(board.minutes_since(written) == 14 * 60 + 14);
  CHECK(board.minutes_since(in_the_morning) == 10);
}

TEST_CASE("clock: a time that a restore learns of does not date a run that never knew the time") {
  Board board;
  const WallTime evening = board.time.wall();
  board.boot_at(WallTime());
  const Instant written = board.clock->now();
  board.run_for(1min);
  board.stop();
  board.saved.learn_of(board.saved.last_time() + 1min);
  board.start();
  CHECK(board.clock->wall() >= evening + 2min);
  board.set(evening + 3 * day);
  board.run_for(settle);
  CHECK(board.minutes_since(written) == 11);
}

TEST_CASE("clock: in 1970 the box goes by its estimate, and a step corrects the whole run") {
  Board board;
  const WallTime evening = board.time.wall();
  const Instant before = board.clock->now();
  board.boot_at(WallTime());
  const Instant early = board.clock->now();
  board.run_for(1h);
  CHECK_FALSE(board.clock->is_believed());
  const WallTime stamp = board.clock->wall();
  CHECK(stamp == evening + 1h + 1ms);
  if (GENERATE(false, true)) board.boot_at(WallTime());

  board.set(evening + 15h);
  CHECK(board.clock->is_believed());
  CHECK(std::chrono::abs(board.clock->wall_at(early) - (evening + 14h)) < 1s);
  board.run_for(settle);
  CHECK(board.minutes_since(early) == 70);
  CHECK(board.minutes_since(board.clock->instant_of(stamp)) == 10);
  CHECK(board.minutes_since(before) == 15 * 60 + 10);
  CHECK(board.clock->instant_of(evening) == before);
}

TEST_CASE("clock: a step is taken back at once, also after a run that never knew the time") {
  Board board;
  const WallTime evening = board.time.wall();
  const Instant before = board.clock->now();
  board.boot_at(WallTime());
  board.run_for(1min);
  board.boot_at(evening + 2min);
  board.set(evening + 9h);
  board.set(evening + 2min);
  CHECK(board.clock->is_believed());
  board.run_for(settle);
  CHECK(board.minutes_since(before) == 12);
}

TEST_CASE("clock: a step takes back nothing that an earlier run has claimed") {
  Board board;
  const WallTime evening = board.time.wall();
  board.boot_at(WallTime());
  board.boot_at(evening + 9h);
  board.off_for(1ms);
  board.set(evening + 9h + 10min);
  board.set(evening + 1min);
  CHECK_FALSE(board.clock->is_believed());
}

TEST_CASE("clock: a new folder in 1970 starts at the first release, and takes the first calendar outright") {
  Board board;
  const WallTime right = board.time.wall() + 4000 * day;
  board.time.jump_wall(-board.time.wall().time_since_epoch());
  board.start();
  CHECK(board.clock->wall() - Timeline::first_release < 1s);
  const Instant written = board.clock->now();
  board.set(right);
  CHECK(board.clock->wall() == right);
  CHECK(board.clock->until(right, written) == 0ms);
  CHECK(board.minutes_since(written) == 0);
}

TEST_CASE("clock: a calendar in local time is never added up") {
  Board board;
  const Instant written = board.clock->now();
  const Duration wrong_for = GENERATE(Duration(1min), Duration(30min));
  for (int days = 1; days <= 5; ++days) {
    board.off_for(14h + 2h);
    board.run_for(wrong_for);
    board.set(board.time.wall() - 2h);
    CHECK(board.clock->is_believed() == (wrong_for < settle));
    board.run_for(10h - wrong_for);
    CHECK(board.minutes_since(written) == days * 24 * 60);
  }
}

TEST_CASE("clock: one boot in 2099 poisons nothing") {
  Board board;
  const WallTime evening = board.time.wall();
  const Instant written = board.clock->now();
  board.off_for(72 * 365 * day);
  CHECK(board.clock->wall() - evening < 1s);
  board.run_for(GENERATE(Duration(1min), Duration(1h)));
  const Instant in_2099 = board.clock->now();
  CHECK(board.minutes_since(written) <= 60);
  CHECK(board.clock->until(evening + 8h, written) > 6h);
  CHECK(board.clock->until(evening + 8h, in_2099) > 6h);

  board.boot_at(evening + day);
  CHECK(board.clock->wall() == evening + day);
  board.run_for(settle);
  CHECK(board.minutes_since(written) == 24 * 60 + 10);
  CHECK(board.minutes_since(in_2099) == 10);
}

TEST_CASE("clock: nor does a first boot in 2099") {
  Board board;
  const WallTime right = board.time.wall();
  board.time.jump_wall(72 * 365 * day);
  board.start();
  board.run_for(GENERATE(Duration(1s), Duration(1h)));
  const Instant named_at = board.clock->now();
  CHECK(board.clock->until(right + day, named_at) > 0ms);
  board.set(right);
  CHECK(board.clock->wall() == right);
  board.run_for(settle);
  CHECK(board.clock->until(right + day, named_at) == day - settle);
}

TEST_CASE("clock: after two years on a shelf nothing has aged, and new times go by the new calendar") {
  Board board;
  const Instant written = board.clock->now();
  board.off_for(730 * day);
  CHECK(board.clock->wall() == board.time.wall());
  board.run_for(settle);
  CHECK(board.minutes_since(written) == 10);
  CHECK(board.clock->until(board.time.wall() + 1h, board.clock->now()) == 1h);
}

TEST_CASE("clock: a calendar that is set back is believed once it has settled, and one that keeps going back never") {
  Board board;
  const WallTime back = board.time.wall() - 30 * day;
  const bool is_stuck = GENERATE(false, true);
  for (int start = 0; start < 3; ++start) {
    board.boot_at(is_stuck || start == 0 ? back : board.time.wall() + 1h);
    CHECK_FALSE(board.clock->is_believed());
    board.run_for(4min);
  }
  CHECK(board.clock->is_believed() != is_stuck);
}

TEST_CASE("clock: a stale calendar that was believed ages nothing once it is put right") {
  Board board;
  const WallTime evening = board.time.wall();
  const Instant before = board.clock->now();
  std::vector<Instant> meanwhile;
  for (int boots = GENERATE(1, 3); boots > 0; --boots) {
    board.boot_at(evening - 30 * day);
    board.run_for(1h);
    meanwhile.push_back(board.clock->now());
    CHECK(board.clock->read().timeline->had_come(evening - 1h, before));
  }
  board.boot_at(evening + 4h);
  board.run_for(settle);
  CHECK(board.minutes_since(before) == 250);
  for (const Instant instant : meanwhile) CHECK(board.minutes_since(instant) <= 190);
}

TEST_CASE("clock: years of nights stay within the limit of periods, and age nothing early") {
  Board board;
  const Instant written = board.clock->now();
  for (int night = 0; night < 700; ++night) {
    board.off_for(14h);
    board.run_for(10h);
  }
  CHECK(board.saved.periods.size() == 512);
  CHECK(board.clock->age(written) <= 700 * day + 1s);
  CHECK(board.clock->age(written) > 697 * day);
}

TEST_CASE("clock: whatever the calendar does, nothing is early, and nothing is late once it has settled") {
  struct Timer {
    WallTime mark;
    Instant at;
    /// Of a day from then: as a duration, and as a time.
    Duration delay_alarm;
    Duration time_alarm;
  };
  const char* wanted = std::getenv("CLOCK_SEEDS");
  for (std::uint64_t seed = 1; seed <= (wanted != nullptr ? std::stoull(wanted) : 300); ++seed) {
    Board board;
    SeededRandom dice(seed);
    Calendar calendar(board.time, dice, settle);
    std::vector<Timer> timers;
    std::string log;
    for (int step = 0; step < 30; ++step) {
      const auto roll = dice.next() % 10;
      if (roll < 2) {
        board.stop();
        log += calendar.switch_off();
        board.start();
      } else if (roll < 5) {
        log += roll == 2 ? calendar.step() : calendar.put_right();
      } else {
        const Duration length(dice.next() % (roll < 8 ? 200'000 : 20'000'000));
        log += fmt::format("runs {} s", length / 1s);
        board.run_for(length);
      }
      log += '\n';
      const BoxClock::Reading time = board.clock->read();
      const Timeline& timeline = *time.timeline;
      const auto alarms = [&](WallTime mark, Instant at) {
        return Timer{mark, at, timeline.alarm_time(timeline.end_of(at, day)),
                     timeline.alarm_time(timeline.arrival_of(mark + day, at))};
      };
      timers.push_back(alarms(calendar.mark(), time.now));
      for (std::size_t made = 0; made < timers.size(); ++made) {
        const Timer& timer = timers[made];
        const Duration age = time.age(timer.at);
        const WallTime settled = timer.mark + day - board.clock->until(timer.mark + day, timer.at);
        const Timer again = alarms(timer.mark, timer.at);
        const char* fault = !calendar.may_have_passed(timer.mark, age - 1s) ? "is too old"
                            : calendar.must_have_passed(timer.mark, age)    ? "is too young"
                            : !calendar.may_have_come(settled - 1s)         ? "comes early"
                            : calendar.must_have_come(settled)              ? "comes late"
                            : timer.at < time.cutoff(age)                   ? "is cut off early"
                            : again.delay_alarm < timer.delay_alarm || again.time_alarm < timer.time_alarm
                                ? "would be overslept"
                                : nullptr;
        if (fault != nullptr)
          FAIL(fmt::format("Seed {}: that of step {} {}: {} s of {}\n{}", seed, made + 1, fault, age / 1s,
                           (calendar.truth() - timer.mark) / 1s, log));
      }
    }
    SUCCEED();
  }
}

}  // namespace outboxd::test
