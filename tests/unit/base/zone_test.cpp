#include "base/zone.hpp"

#include "support/catch.hpp"

namespace outboxd::test {
namespace {

std::string span_of(const char* name, const char* time, TimeUnit unit) {
  const Zone zone = Zone::named(name).value();
  const TimeSpan span = zone.span_around(parse_time(time).value(), unit);
  return zone.format(span.start) + ' ' + zone.format(span.end);
}

}  // namespace

TEST_CASE("zone: a name is a zone's, and never a path") {
  CHECK(Zone::named("Europe/Berlin").value().name() == "Europe/Berlin");
  for (const char* name :
       {"", "Mars/Olympus", "Europe", "Europe//Berlin", "/etc/localtime", "Europe/../UTC", "localtime"}) {
    CHECK_FALSE(Zone::named(name));
    CHECK(why_no_zone(name).ends_with("such as Europe/Berlin or UTC"));
  }
}

TEST_CASE("zone: spans follow the clocks") {
  using enum TimeUnit;
  CHECK(span_of("Europe/Berlin", "2027-03-28T12:00:00Z", day) == "2027-03-28T00:00:00+01:00 2027-03-29T00:00:00+02:00");
  CHECK(span_of("Europe/Berlin", "2027-10-31T00:30:00Z", hour) ==
        "2027-10-31T02:00:00+02:00 2027-10-31T02:00:00+01:00");
  CHECK(span_of("Europe/Berlin", "2050-07-03T12:00:00Z", week) ==
        "2050-06-27T00:00:00+02:00 2050-07-04T00:00:00+02:00");
  CHECK(span_of("Asia/Kathmandu", "2027-01-01T00:00:00Z", hour) ==
        "2027-01-01T05:00:00+05:45 2027-01-01T06:00:00+05:45");
  CHECK(span_of("America/Havana", "2027-03-14T12:00:00Z", day) ==
        "2027-03-14T01:00:00-04:00 2027-03-15T00:00:00-04:00");
  CHECK(span_of("UTC", "1969-12-31T23:59:59.5Z", month) == "1969-12-01T00:00:00Z 1970-01-01T00:00:00Z");
  CHECK(span_of("UTC", "2028-02-29T00:00:00Z", year) == "2028-01-01T00:00:00Z 2029-01-01T00:00:00Z");
}

TEST_CASE("zone: spans leave no gap and never overlap") {
  const Zone zone =
      Zone::named(GENERATE("Australia/Lord_Howe", "America/St_Johns", "Pacific/Apia", "America/Sao_Paulo")).value();
  const TimeUnit unit = GENERATE(TimeUnit::hour, TimeUnit::day, TimeUnit::month);
  const WallTime end = parse_time("2012-06-01T00:00:00Z").value();
  for (WallTime time = zone.span_around(end - 700 * 24h, unit).start; time < end;) {
    const TimeSpan span = zone.span_around(time, unit);
    if (span.start != time || span.end <= time || zone.span_around(span.end - 1ms, unit).start != time)
      FAIL(zone.format(time));
    time = span.end;
  }
}

}  // namespace outboxd::test
