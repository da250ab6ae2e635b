#include "schedule/cron.hpp"

#include "base/problem.hpp"
#include "support/catch.hpp"

namespace outboxd::test {
namespace {

/// The next three times in Berlin, as month, day, time and offset.
std::string next_times(const char* line, const char* since) {
  const Zone zone = Zone::named("Europe/Berlin").value();
  const Cron cron(line, zone);
  std::string times;
  const WallTime first = cron.after(parse_time(since).value());
  WallTime time = first;
  for (int count = 0; count < 3; ++count, time = cron.after(time)) {
    times += zone.format(time).substr(5, 11) + zone.format(time).substr(19, 3) + ' ';
    CHECK(cron.last_between(first, time) == time);
    CHECK(cron.last_between(first, cron.after(time) - 1ms) == time);
  }
  return times;
}

}  // namespace

TEST_CASE("cron: lists, ranges, steps, names, and either kind of day") {
  const char* friday = "2027-01-01T12:00:00Z";
  CHECK(next_times("0 22 * * *", friday) == "01-01T22:00+01 01-02T22:00+01 01-03T22:00+01 ");
  CHECK(next_times(" 10/20  9-17/4 * * MON-fri", friday) == "01-01T13:10+01 01-01T13:30+01 01-01T13:50+01 ");
  CHECK(next_times("0 0 * * sat-sun", friday) == "01-02T00:00+01 01-03T00:00+01 01-09T00:00+01 ");
  CHECK(next_times("0 0 5 * 7", friday) == "01-03T00:00+01 01-05T00:00+01 01-10T00:00+01 ");
  CHECK(next_times("0 0 31 jan,feb,may *", friday) == "01-31T00:00+01 05-31T00:00+02 01-31T00:00+01 ");
  CHECK(next_times("0 0 29 2 *", friday) == "02-29T00:00+01 02-29T00:00+01 02-29T00:00+01 ");
  CHECK(next_times("@monthly", friday) == "02-01T00:00+01 03-01T00:00+01 04-01T00:00+02 ");
}

TEST_CASE("cron: summer time neither drops a time nor doubles one") {
  CHECK(next_times("30 2 * * *", "2027-03-27T00:00:00Z") == "03-27T02:30+01 03-28T03:00+02 03-29T02:30+02 ");
  CHECK(next_times("0,30 2,3 * * *", "2027-03-28T00:00:00Z") == "03-28T03:00+02 03-28T03:30+02 03-29T02:00+02 ");
  CHECK(next_times("30 2 * * *", "2027-10-30T00:00:00Z") == "10-30T02:30+02 10-31T02:30+02 11-01T02:30+01 ");
  CHECK(next_times("30 2 * * *", "2027-10-31T01:10:00Z") == "11-01T02:30+01 11-02T02:30+01 11-03T02:30+01 ");
  CHECK(next_times("30 * * * *", "2027-03-28T00:00:00Z") == "03-28T01:30+01 03-28T03:30+02 03-28T04:30+02 ");
  CHECK(next_times("30 * * * *", "2027-10-31T00:00:00Z") == "10-31T02:30+02 10-31T02:30+01 10-31T03:30+01 ");
}

TEST_CASE("cron: what is ill-written, or never comes, is refused") {
  const char* line = GENERATE("", "* * * *", "0 0 22 * * *", "60 * * * *", "* 24 * * *", "* * 0 * *", "* * * 13 *",
                              "* * * * 8", "*/0 * * * *", "*/90 * * * *", "5-1 * * * *", "1,,2 * * * *",
                              "1-2-3 * * * *", "*/2/2 * * * *", "-1 * * * *", "mon * * * *", "0 0 30 2 *", "@reboot");
  CAPTURE(line);
  CHECK_THROWS_AS(Cron(line, Zone()), Problem);
}

}  // namespace outboxd::test
