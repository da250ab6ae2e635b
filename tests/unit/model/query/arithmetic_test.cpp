#include "model/query/decimal.hpp"
#include "model/query/increment.hpp"
#include "support/catch.hpp"
#include "support/refusals.hpp"

namespace outboxd::test {
namespace {

struct Row {
  const char* left;
  const char* right;
  const char* result;
};

TEST_CASE("a sum is exact, with the places of whichever has more") {
  static constexpr Row rows[] = {
      {"0.1", "0.2", "0.3"},
      {"0.10", "0.2", "0.30"},
      {"12.00", "0.5", "12.50"},
      {"0.999", "0.001", "1.000"},
      {"1", "-1.00", "0.00"},
      {"-0", "-0", "0"},
      {"0.01", "-0.06", "-0.05"},
      {"-7", "-3", "-10"},
      {"1e3", "1", "1001"},
      {"25E-3", "1", "1.025"},
      {"1.5e+1", "0", "15"},
      {"9223372036854775807", "1", "9223372036854775808"},
      {"1e20", "1e-20", "100000000000000000000.00000000000000000001"},
      {"1e-401", "1", "number_out_of_range"},
  };
  for (const Row& row : rows) {
    INFO(row.left << " + " << row.right);
    const auto sum = [](const char* first, const char* second) {
      return result_or_refusal([&] {
        Decimal total(JsonView::trusted(first));
        total += Decimal(JsonView::trusted(second));
        return total.to_json().text();
      });
    };
    CHECK(sum(row.left, row.right) == row.result);
    CHECK(sum(row.right, row.left) == row.result);
  }
  CHECK(Decimal(JsonView::trusted("1e-400")).to_json().text() == "0." + std::string(399, '0') + '1');
}

TEST_CASE("the quick way of adding gives the same as the slow one") {
  static constexpr const char* numbers[] = {
      "999999999999999999",    "-3", "0", "1.5", "-0.25", "7", "1e2", "25E-3", "99999999999999.999",
      "0.0000000000000000001", "12"};
  Decimal quick;
  Decimal slow;
  for (const char* number : numbers) {
    for (int times = 0; times < 200; ++times) {
      quick.add(JsonView::trusted(number));
      slow += Decimal(JsonView::trusted(number));
    }
    CHECK(quick.to_json().text() == slow.to_json().text());
  }
}

TEST_CASE("a quotient keeps the places that it had, and is rounded at the last that it may add") {
  const auto divided = [](const char* number, std::int64_t count) {
    return Decimal(JsonView::trusted(number)).divided_by(count, 3).to_json().text();
  };
  CHECK(divided("30.00", 2) == "15.00");
  CHECK(divided("1", 8) == "0.125");
  CHECK(divided("-2", 3) == "-0.667");
  CHECK(divided("-1", 100'000) == "0");
  CHECK(divided("1e25", 5'000'000'000) == "2000000000000000");
}

TEST_CASE("a multiple is judged exactly") {
  struct Step {
    const char* divisor;
    const char* multiple;
    const char* other;
  };
  static constexpr Step steps[] = {
      {"0.01", "19.99", "19.999"}, {"0.1", "0.3", "0.35"},
      {"1.5", "-4.5", "-4"},       {"7", "0", "1e-500"},
      {"2", "1e300", "1.0"},       {"3", "3e300", "1e300"},
      {"1e2", "300.00", "310"},    {"2", "12345678901234567890", "12345678901234567891"},
  };
  for (const auto& [divisor, multiple, other] : steps) {
    INFO(divisor << ": " << multiple << " and " << other);
    CHECK(Decimal::is_multiple(JsonView::trusted(multiple), JsonView::trusted(divisor)));
    CHECK_FALSE(Decimal::is_multiple(JsonView::trusted(other), JsonView::trusted(divisor)));
  }
}

JsonText incremented(const char* data, const char* op, bool may_tell = true) {
  Fields fields(JsonView::trusted(op));
  return Increment::read(fields).applied_to(JsonView::trusted(data), may_tell).data;
}

TEST_CASE("an increment changes one number and nothing else, or is refused") {
  static constexpr Row rows[] = {
      {R"({"a":1e2,"n":0.10,"z":"\u0041"})", R"({"field":"n","by":0.2})", R"({"a":1e2,"n":0.30,"z":"\u0041"})"},
      {R"({"a":{"n":1},"n":1})", R"({"field":"n","by":-3})", R"({"a":{"n":1},"n":-2})"},
      {R"({"l":[{"n":1},{"n":1}]})", R"({"field":"l.1.n","by":1})", R"({"l":[{"n":1},{"n":2}]})"},
      {R"({})", R"({"field":"n","by":1.50})", R"({"n":1.50})"},
      {R"({"a":{"x":1}})", R"({"field":"a.b.c","by":2})", R"({"a":{"x":1,"b":{"c":2}}})"},
      {R"({"n":1})", R"({"field":"n","by":-1,"min":0,"max":0.0})", R"({"n":0})"},
      {R"({"n":1})", R"({"field":"n","by":-1.01,"min":0})", "out_of_range at n"},
      {R"({})", R"({"field":"n","by":1,"max":0.99})", "out_of_range at n"},
      {R"({"n":null})", R"({"field":"n","by":1})", "not_a_number at n"},
      {R"({"n":"1"})", R"({"field":"n","by":1})", "not_a_number at n"},
      {R"({"a":1})", R"({"field":"a.n","by":1})", "not_a_number at a.n"},
      {R"({"l":[1]})", R"({"field":"l.1","by":1})", "not_a_number at l.1"},
      {R"({"n":1e308})", R"({"field":"n","by":1e308})", "number_out_of_range at n"},
      {R"({})", R"({"field":"n"})", "invalid_field at by"},
      {R"({})", R"({"field":"n","by":"1"})", "invalid_field at by"},
      {R"({})", R"({"field":"l.*","by":1})", "invalid_field at field"},
      {R"({})", R"({"field":"@updated_at","by":1})", "invalid_field at field"},
      {R"({})", R"({"field":"n","by":1,"min":2,"max":1})", "invalid_field at max"},
  };
  for (const Row& row : rows) {
    INFO(row.left << " and " << row.right);
    CHECK(result_or_refusal([&] { return incremented(row.left, row.right).text(); }) == row.result);
  }
}

TEST_CASE("a refused increment tells the value only to one who may read it") {
  const char* const op = R"({"field":"n","by":1,"max":5})";
  CHECK_THROWS_WITH(incremented(R"({"n":776})", op, true), Catch::Contains("777"));
  CHECK_THROWS_WITH(incremented(R"({"n":776})", op, false), !Catch::Contains("77"));
}

}  // namespace
}  // namespace outboxd::test
