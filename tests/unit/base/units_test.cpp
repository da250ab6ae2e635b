#include "base/units.hpp"
#include "base/time.hpp"
#include "support/catch.hpp"

namespace outboxd::test {

TEST_CASE("times, durations, sizes and rates read back as written") {
  CHECK(format_time(parse_time("2026-03-14T10:26:53.1209+01:00").value()) == "2026-03-14T09:26:53.120Z");
  CHECK_FALSE(parse_time("2026-02-30T00:00:00Z"));
  CHECK(format_duration(parse_duration("1.5h").value()) == "90m");
  for (const char* bad : {"5", "-1s", "1e3s", "s", "99999999d"}) CHECK_FALSE(parse_duration(bad));
  CHECK(format_size(parse_size("64MiB").value()) == "64MiB");
  for (const char* rate : {"100/s", "30/h", "5/10m"}) CHECK(format_rate(parse_rate(rate).value()) == rate);
}

}  // namespace outboxd::test
