// A date or time on the first line, and then a cron line.
#include "base/expect.hpp"
#include "base/problem.hpp"
#include "fuzz/input.hpp"
#include "model/query/written_time.hpp"
#include "schedule/cron.hpp"

namespace outboxd::test {
namespace {

void place(const WrittenTime& written, const Zone& zone) {
  const TimeRange range = written.range_in(zone);
  expect(range.compare(range) == 0, "a time meets itself");
  const WallTime start = written.start_in(zone);
  for (const TimeUnit unit : {TimeUnit::hour, TimeUnit::day, TimeUnit::week, TimeUnit::month, TimeUnit::year}) {
    expect(zone.span_around(start, unit).holds(start), "a time lies in the span around it");
  }
}

void repeat(std::string_view line, const Zone& zone, WallTime from) try {
  const Cron cron(line, zone);
  const WallTime first = cron.after(from);
  const WallTime second = cron.after(first);
  expect(from < first && first < second, "a line's times rise");
  expect(cron.last_between(first, second) == second, "it finds the same times backwards");
  expect(cron.last_between(first, second - Duration(1)) == first, "it has no time between two in a row");
} catch (const Problem&) {
}

}  // namespace

void fuzz(std::string_view input) {
  // Their clocks have skipped a midnight, and go back by half an hour.
  static const auto zones = {Zone(), Zone::named("America/Sao_Paulo").value(),
                             Zone::named("Australia/Lord_Howe").value()};
  const auto [time, line] = split_line(input);
  const auto written = WrittenTime::read(time);
  if (!written) return;
  for (const Zone& zone : zones) {
    place(*written, zone);
    repeat(line, zone, written->start_in(zone));
  }
}

}  // namespace outboxd::test
