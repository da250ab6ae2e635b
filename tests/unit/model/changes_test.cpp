// What an update changed, and the filters that ask.
#include <fmt/core.h>

#include "json/difference.hpp"
#include "model/filter.hpp"
#include "support/catch.hpp"
#include "support/fakes.hpp"

namespace outboxd::test {
namespace {

JsonView json(std::string_view text) { return JsonView::trusted(text); }

/// An empty side stands for no record.
Event event_of(std::string_view before, std::string_view after) {
  const char* verb = before.empty() ? "created" : after.empty() ? "deleted" : "updated";
  Fact fact = Fact::of_record({"stock", "tea"}, verb, json(after.empty() ? before : after));
  if (!before.empty() && !after.empty()) fact.change = describe_change(json(before), json(after));
  return Event::make(fact, Seq{1}, 0, {}, "box");
}

std::string random_object(Random& dice, int depth) {
  std::string members;
  const std::uint64_t first = dice.next();
  for (std::uint64_t each = 0; each < 4; ++each) {
    const std::uint64_t kind = dice.next() % 5;
    if (kind == 0) continue;
    const std::string value = kind == 1 && depth > 0 ? random_object(dice, depth - 1)
                              : kind == 2            ? "null"
                                                     : std::to_string(kind);
    members += fmt::format(R"({}"k{}":{})", members.empty() ? "" : ",", (first + each) % 4, value);
  }
  return '{' + members + '}';
}

}  // namespace

TEST_CASE("changes: fields that were changed, added and removed are named, and spelling is no change") {
  CHECK(describe_change(json(R"({"a":1.50,"b":null,"c":3})"), json(R"({"c":3,"a":2,"d":4})")) ==
        R"({"changed":["a","d","b"],"previous":{"a":1.50,"b":null}})");
  CHECK(describe_change(json(R"({"a":{"x":1,"y":["b"]},"\u0062":1})"),
                        json(R"({"b":1.0,"a":{"y":["\u0062"],"x":1e0}})")) == R"({"changed":[],"previous":{}})");
  CHECK(!is_same_value(json("9007199254740993"), json("9007199254740992")));
  CHECK(!is_same_value(json("[1,2]"), json("[2,1]")));
}

TEST_CASE("changes: undoing a change gives the record as it was") {
  SeededRandom dice;
  for (int round = 0; round < 500; ++round) {
    const std::string before = random_object(dice, 2);
    const std::string after = random_object(dice, 2);
    CAPTURE(before, after);
    const std::string change = describe_change(json(before), json(after));
    REQUIRE(is_same_value(JsonText::parse(undo_change(json(after), json(change)).text()).view(), json(before)));
  }
}

TEST_CASE("changes: when and changed judge the record on both sides of the write") {
  const char* starts = R"({"where":{"n":{"lt":10}},"when":"starts_matching"})";
  const char* stops = R"({"where":{"n":{"lt":10}},"when":"stops_matching"})";
  const char* deep = R"({"where":{"a.b":{"changed":true}}})";
  const char* any_line = R"({"where":{"lines.*.n":{"changed":true}}})";
  const char* became = R"({"where":{"n":{"changed":true,"in":[1]}}})";
  const char* kept = R"({"where":{"$or":[{"n":{"changed":false}}]}})";
  const auto [filter, before, after, taken] = GENERATE_COPY(table<const char*, const char*, const char*, bool>({
      {starts, R"({"n":10})", R"({"n":9})", true},
      {starts, R"({"n":9})", R"({"n":8})", false},
      {starts, R"({"n":9})", R"({"n":9,"m":1})", false},
      {starts, "{}", R"({"n":9})", true},
      {starts, "", R"({"n":9})", true},
      {starts, "", R"({"n":10})", false},
      {starts, R"({"n":9})", "", false},
      {stops, R"({"n":9})", R"({"n":10})", true},
      {stops, R"({"n":9})", "{}", true},
      {stops, R"({"n":10})", R"({"n":11})", false},
      {stops, R"({"n":9})", "", true},
      {stops, R"({"n":10})", "", false},
      {stops, "", R"({"n":10})", false},
      {deep, R"({"a":{"b":1,"c":1}})", R"({"a":{"b":2,"c":1}})", true},
      {deep, R"({"a":{"b":1,"c":1}})", R"({"a":{"b":1,"c":2}})", false},
      {deep, R"({"a":{"b":null}})", "{}", true},
      {deep, "", R"({"a":{"b":1}})", true},
      {deep, "", R"({"a":{}})", false},
      {any_line, R"({"lines":[{"n":1},{"n":2}]})", R"({"lines":[{"n":1},{"n":3}]})", true},
      {any_line, R"({"lines":[{"n":1}]})", R"({"lines":[{"n":1,"m":1}]})", false},
      {became, R"({"n":0})", R"({"n":1})", true},
      {became, R"({"n":1})", R"({"n":2})", false},
      {became, R"({"n":1})", "", false},
      {kept, R"({"n":1})", R"({"n":1,"m":1})", true},
      {kept, R"({"n":1})", R"({"n":2})", false},
  }));
  CAPTURE(filter, before, after);
  CHECK(Filter::from_json(json(filter)).takes(event_of(before, after)) == taken);
}

TEST_CASE("changes: after a delay the record is judged as it is, and changed as it was") {
  const Event event = event_of(R"({"n":10})", R"({"n":9})");
  const Filter low = Filter::from_json(json(R"({"where":{"n":{"lt":10,"changed":true}},"delay":"1h"})"));
  CHECK(low.recheck(event, json(R"({"n":9})")) == Drop::none);
  CHECK(low.recheck(event, json(R"({"n":10})")) == Drop::no_longer_matches);
  CHECK(low.recheck(event, std::nullopt) == Drop::record_gone);
  CHECK(!low.needs_recheck(event_of(R"({"n":9})", "")));
  CHECK(!low.needs_recheck(Event::make({"stock.updated", "stock/tea", false, json("{}")}, Seq{1}, 0, {}, "box")));

  const Filter stops = Filter::from_json(json(R"({"where":{"n":10},"when":"stops_matching","delay":"1h"})"));
  CHECK(stops.recheck(event, json(R"({"n":8})")) == Drop::none);
  CHECK(stops.recheck(event, std::nullopt) == Drop::none);
  CHECK(stops.recheck(event, json(R"({"n":10})")) == Drop::matches_again);
}

}  // namespace outboxd::test
