#include <algorithm>

#include "model/query/where.hpp"
#include "support/catch.hpp"
#include "support/refusals.hpp"

namespace outboxd::test {
namespace {

const RecordView order{
    JsonView::trusted(R"({"status":"pa\u0069d","total":100.0,"big":12345678901234567890,"code":"42","gift":true,)"
                      R"("note":null,"tags":["red",7],"who":{"city":"Ulm"},"at":"2026-03-14T10:00:00+01:00",)"
                      R"("lines":[{"sku":"tea","n":1},{"sku":"cup","n":9}],"Weight [kg]":3})"),
    "o1", parse_time("2026-01-01T00:00:00Z").value(), parse_time("2026-02-01T00:00:00Z").value()};

Where where_of(std::string_view filter) { return Where::of_records(JsonText::parse(filter).view()); }

std::string key_of_text(std::string_view json) { return key_of(JsonView::trusted(json)); }

TEST_CASE("each condition of a filter holds as the manual says") {
  struct Row {
    const char* holds;
    const char* fails;
  };
  static constexpr Row rows[] = {
      {R"({})", R"({"status":"Paid"})"},
      {R"({"status":"paid"})", R"({"status":"paid","total":1})"},
      {R"({"total":1e2})", R"({"total":"100.0"})"},
      {R"({"code":"42"})", R"({"code":42})"},
      {R"({"big":12345678901234567890.0})", R"({"big":12345678901234567891})"},
      {R"({"gift":true})", R"({"gift":1})"},
      {R"({"note":null})", R"({"gone":null})"},
      {R"({"status":{"not":"sent"}})", R"({"status":{"not":"paid"}})"},
      {R"({"gone":{"not":null}})", R"({"note":{"not":null}})"},
      {R"({"total":{"in":["x",100]}})", R"({"total":{"in":["100",99]}})"},
      {R"({"note":{"exists":true}})", R"({"note":{"exists":false}})"},
      {R"({"gone":{"exists":false}})", R"({"gone":{"exists":true}})"},
      {R"({"tags":{"contains":7.0}})", R"({"tags":{"contains":"7"}})"},
      {R"({"tags":{"contains":"red"}})", R"({"status":{"contains":"paid"}})"},
      {R"({"total":{"gte":100}})", R"({"total":{"gt":100}})"},
      {R"({"total":{"lte":100}})", R"({"total":{"lt":100}})"},
      {R"({"total":{"gt":99.999999999999999999,"lt":101}})", R"({"total":{"gt":1,"lt":2}})"},
      {R"({"big":{"gt":12345678901234567889}})", R"({"big":{"lt":12345678901234567890}})"},
      {R"({"code":{"lt":"5"}})", R"({"code":{"lt":50}})"},
      {R"({"status":{"gt":"Zebra"}})", R"({"total":{"gt":""}})"},
      {R"({"total":{"gt":-1}})", R"({"gone":{"gt":-1}})"},
      {R"({"at":{"after":"2026-03-14T08:59:59.9999Z"}})", R"({"at":{"after":"2026-03-14T09:00:00Z"}})"},
      {R"({"at":{"before":"2026-03-14T04:00:01-05:00"}})", R"({"at":{"before":"2026-03-14T09:00:00Z"}})"},
      {R"({"at":{"after":"2000-01-01T00:00:00Z"}})", R"({"status":{"after":"2000-01-01T00:00:00Z"}})"},
      {R"({"@created_at":"2026-01-01T01:00:00+01:00"})", R"({"@updated_at":"2026-01-01T01:00:00+01:00"})"},
      {R"({"@updated_at":{"gt":"2026-02-01T00:30:00+01:00"}})", R"({"@updated_at":{"gt":"2026-02-01T00:00:00Z"}})"},
      {R"({"who.city":"Ulm"})", R"({"who.city.name":"Ulm"})"},
      {R"({"lines.1.sku":"cup"})", R"({"lines.0.sku":"cup"})"},
      {R"({"lines.*.sku":"cup"})", R"({"lines.*.sku":"pot"})"},
      {R"({"who.*":"Ulm"})", R"({"status.*":"paid"})"},
      {R"({"lines.*.n":{"gt":8,"lt":10}})", R"({"lines.*.n":{"gt":2,"lt":8}})"},
      {R"({"lines.*.sku":{"not":"pot"}})", R"({"lines.*.sku":{"not":"tea"}})"},
      {R"({"$or":[{"total":1},{"gift":true}]})", R"({"$or":[{"total":1},{"gift":true,"code":1}]})"},
      {R"({"$or":[{"$or":[{"total":1},{"total":100}]}]})", R"({"total":1,"$or":[{"gift":true}]})"},
  };
  for (const auto& [holds, fails] : rows) {
    INFO(holds << " and " << fails);
    CHECK(where_of(holds).holds(order));
    CHECK_FALSE(where_of(fails).holds(order));
  }
}

TEST_CASE("a date is a whole day in the query's zone, on either side of every operator") {
  struct Row {
    const char* stored;
    const char* asked;
    /// Whether what is stored lies before what is asked, meets it, or lies after it.
    int side;
  };
  static constexpr Row rows[] = {
      {"2027-01-01", "2027-01-02", -1},
      {"2027-01-02", "2027-01-02", 0},
      {"2027-01-03", "2027-01-02", 1},
      {"2027-01-01T22:59:59.9999Z", "2027-01-02", -1},
      {"2027-01-01T23:00:00Z", "2027-01-02", 0},
      {"2027-01-02T23:59:59.9999+01:00", "2027-01-02", 0},
      {"2027-01-02T23:00:00Z", "2027-01-02", 1},
      {"2027-01-02 23:30", "2027-01-02", 0},
      {"2027-01-02T10:00:00", "2027-01-02T09:00:00Z", 0},
      {"2027-01-02", "2027-01-01T22:59:59Z", 1},
      {"2027-01-02", "2027-01-02T12:00:00Z", 0},
      {"2027-01-02", "2027-01-02T23:00:00Z", -1},
      {"2026-10-25T22:30:00Z", "2026-10-25", 0},
      {"2026-03-29T22:30:00Z", "2026-03-29", 1},
      {"2027-01-02T05:00:00+05:00", "2027-01-02T00:30:00Z", -1},
  };
  for (const Row& row : rows) {
    const std::pair<std::string, bool> answers[] = {
        {"", row.side == 0},    {"[in]", row.side == 0},    {"[not]", row.side != 0},
        {"[gt]", row.side > 0}, {"[after]", row.side > 0},  {"[gte]", row.side >= 0},
        {"[lt]", row.side < 0}, {"[before]", row.side < 0}, {"[lte]", row.side <= 0}};
    for (const auto& [test, expected] : answers) {
      INFO(row.stored << test << ' ' << row.asked);
      Where where(Zone::named("Europe/Berlin").value());
      where.add_short_form("at" + test, row.asked);
      CHECK(where.holds({JsonView::trusted(std::string(R"({"at":")") + row.stored + "\"}")}) == expected);
      CHECK(where.holds({JsonView::trusted(R"({"at":""})")}) == (test == "[not]"));
    }
  }
}

TEST_CASE("a path finds the member of that very name first, and else goes down at a dot") {
  const JsonView data = JsonView::trusted(
      R"({"a":{"b":1,"c":2,"d.e":3},"a.b":4,"a.f":{"g":5},"No.":6,"q\"\\":"\\","l.s":[{"x.y":7}],"\u00e9":8})");
  static constexpr std::pair<const char*, const char*> rows[] = {{"a.b", "4"},   {"a.c", "2"},   {"a.d.e", "3"},
                                                                 {"a.f.g", "5"}, {"No.", "6"},   {"l.s.0.x.y", "7"},
                                                                 {"é", "8"},     {"a.d", "null"}};
  for (const auto& [path, value] : rows) {
    INFO(path);
    CHECK(data.at_path(path).value_or(JsonView::trusted("null")).text() == value);
  }
  CHECK(where_of(R"({"l.s.*.x.y":7})").holds({data}));
}

TEST_CASE("a filter in a URL has no types") {
  struct Row {
    const char* name;
    const char* holds;
    const char* fails;
  };
  static constexpr Row rows[] = {
      {"code", "42", "42.0"},
      {"total", "100", "10"},
      {"gift", "true", "1"},
      {"note", "", "0"},
      {"gone", "", "null"},
      {"code[not]", "", "42"},
      {"@id", "o1", "O1"},
      {"at", "2026-03-14T10:00:00 01:00", "2026-03-14T10:00:00Z"},
      {"code[not]", "43", "42"},
      {"tags[contains]", "7", "re"},
      {"status[in]", "sent,paid", "sent,pai"},
      {"code[in]", R"([1,"42"])", "[1,42]"},
      {"total[gte]", "100", R"("100")"},
      {"code[gte]", R"("40")", "40"},
      {"status[lt]", "q", "p"},
      {"note[exists]", "true", "false"},
      {"at[before]", "2026-03-15T00:00:00Z", "2026-03-14T00:00:00Z"},
      {"Weight [kg]", "3", "4"},
  };
  const auto takes = [](const char* name, const char* text) {
    Where where;
    where.add_short_form(name, text);
    return where.holds(order);
  };
  for (const auto& [name, holds, fails] : rows) {
    INFO(name);
    CHECK(takes(name, holds));
    CHECK_FALSE(takes(name, fails));
  }
}

TEST_CASE("an ill-written filter is refused, with its path") {
  static constexpr std::pair<const char*, const char*> rows[] = {
      {R"([])", "where"},
      {R"({"a":{}})", "where.a"},
      {R"({"a":{"like":"x"}})", "where.a"},
      {R"({"a":{"in":1}})", "where.a"},
      {R"({"a":{"exists":1}})", "where.a"},
      {R"({"a":{"gt":true}})", "where.a"},
      {R"({"a":{"after":"2026-02-30"}})", "where.a"},
      {R"({"a":{"changed":true}})", "where.a"},
      {R"({"@created_at":"yesterday"})", "where.@created_at"},
      {R"({"a":{"gt":1,"lt":"x"}})", "where.a"},
      {R"({"@id":[1]})", "where.@id"},
      {R"({"a..b":1})", "where.a..b"},
      {R"({"lines[*].sku":1})", "where.lines[*].sku"},
      {R"({"$and":[{"a":1}]})", "where.$and"},
      {R"({"$or":[]})", "where.$or"},
      {R"({"$or":[{"a":1},{"b":{"in":2}}]})", "where.$or.1.b"},
  };
  for (const auto& row : rows) {
    INFO(row.first);
    CHECK(result_or_refusal([&] { return where_of(row.first).empty() ? "empty" : "taken"; }) ==
          std::string("invalid_field at ") + row.second);
  }
}

TEST_CASE("a list takes 256 conditions and no more") {
  Where where;
  for (int count = 0; count < 256; ++count) where.add_short_form("f" + std::to_string(count), "1");
  CHECK_THROWS_WITH(where.add_short_form("last", "1"), Catch::Contains("256 conditions"));
}

TEST_CASE("what a condition lets an index skip holds no match") {
  static constexpr const char* values[] = {"null", "true",  "-1",     "5",       "5.0", "5.01",
                                           "1e9",  R"("")", R"("m")", R"("ma")", "[5]"};
  static constexpr const char* bounded[] = {R"({"gt":5})",   R"({"gte":5})",   R"({"lt":5})", R"({"gt":-1,"lte":5})",
                                            R"({"gt":"m"})", R"({"lte":"m"})", "5",           R"({"in":[null,"m"]})"};
  for (const std::string wanted : bounded) {
    const Where where = where_of(R"({"v":)" + wanted + '}');
    const FieldCondition& condition = where.conditions().at(0);
    const auto keys = condition.allowed_keys();
    for (const bool descending : {false, true}) {
      const auto spans = condition.allowed_spans(descending);
      REQUIRE((keys || spans));
      for (const std::string value : values) {
        INFO(wanted << " and " << value);
        const std::string data = R"({"v":)" + value + '}';
        const std::string key = key_of_text(value);
        const std::string stored = descending ? reversed(key) : key;
        const bool is_visited =
            keys ? std::ranges::count(*keys, key) > 0 : std::ranges::any_of(*spans, [&](const KeySpan& span) {
              return span.from <= stored && stored < span.below;
            });
        CHECK((is_visited || !where.holds({JsonView::trusted(data)})));
      }
    }
  }
}

TEST_CASE("a path reaches one value") {
  static constexpr std::pair<const char*, const char*> rows[] = {
      {"total", "100.0"},       {"note", "null"},        {"who", R"({"city":"Ulm"})"},
      {"who.city", R"("Ulm")"}, {"lines.1.n", "9"},      {"@created_at", R"("2026-01-01T00:00:00.000Z")"},
      {"Total", "missing"},     {"lines.2", "missing"},  {"lines.-1", "missing"},
      {"lines.sku", "missing"}, {"status.0", "missing"}, {"note.a", "missing"},
  };
  for (const auto& [path, value] : rows) {
    INFO(path);
    std::string scratch;
    const auto found = FieldPath::in_record(path).value_in(order, scratch);
    CHECK(std::string(found ? found->text() : "missing") == value);
  }
}

TEST_CASE("keys sort by type, then by exact value or by bytes") {
  static constexpr const char* rising[] = {
      "null",
      "false",
      "true",
      "-1e300",
      "-10",
      "-9.5",
      "-9",
      "-1e-300",
      "0",
      "1e-300",
      "0.1",
      "0.11",
      "2",
      "10",
      "12345678901234567890",
      "12345678901234567891",
      "1e300",
      R"("")",
      R"("\u0000")",
      R"("10")",
      R"("2")",
      R"("2026-03-14")",
      R"("2026-03-14T05:00:00+05:00")",
      R"("2026-03-14 00:15")",
      R"("2026-03-14T00:30:00Z")",
      R"("2026-03-14T00:30:00.0001Z")",
      R"("2026-03-13T23:30:00-02:00")",
      R"("Z")",
      R"("a")",
      R"("a\u0000")",
      R"("aa")",
      R"("é")",
      "[]",
      "{}",
  };
  std::string before = key_of(std::nullopt);
  for (const char* value : rising) {
    INFO(value);
    const std::string key = key_of_text(value);
    CHECK(past_prefix(before) <= key);
    CHECK(past_prefix(reversed(key)) <= reversed(before));
    before = key;
  }
}

TEST_CASE("values have one key exactly if they are equal") {
  static constexpr std::pair<const char*, const char*> equal[] = {
      {"1", "1.0"},
      {"100", "1e2"},
      {"0", "-0.0"},
      {"0.5", "50E-2"},
      {R"("é")", R"("\u00e9")"},
      {R"("2026-03-14T09:00:00.000Z")", R"("2026-03-14T10:00:00\u002B01:00")"}};
  for (const auto& [left, right] : equal) {
    INFO(left);
    CHECK(key_of_text(left) == key_of_text(right));
  }
  const std::string start(300, '7');
  CHECK(key_of_string(start + "a") != key_of_string(start + "b"));
  CHECK(key_of_text(start + "1") != key_of_text(start + "2"));
}

TEST_CASE("a sort goes term by term, and then by id in the last one's direction") {
  const auto key = [](const char* data, const char* id) {
    return joined_key(with_id({SortTerm::parse("till"), SortTerm::parse("-total")}), {JsonView::trusted(data), id});
  };
  CHECK(key(R"({"till":1,"total":1})", "a") < key(R"({"till":2,"total":9})", "a"));
  CHECK(key(R"({"till":1,"total":9})", "a") < key(R"({"till":1,"total":1})", "a"));
  CHECK(key(R"({"till":1,"total":1})", "a") < key(R"({"till":1})", "a"));
  CHECK(key(R"({"till":1,"total":1})", "b") < key(R"({"till":1,"total":1})", "a"));

  const auto flaw = [](std::initializer_list<const char*> texts) {
    SortTerms terms;
    for (const char* text : texts) terms.push_back(SortTerm::parse(text));
    return flaw_in(terms, 2).has_value();
  };
  CHECK_FALSE(flaw({"a.b", "-@created_at"}));
  CHECK((flaw({}) && flaw({"-"}) && flaw({"a.*"}) && flaw({"a", "-a"}) && flaw({"a", "b", "c"})));
}

}  // namespace
}  // namespace outboxd::test
