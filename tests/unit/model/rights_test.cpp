#include "model/rights.hpp"

#include "support/catch.hpp"
#include "support/refusals.hpp"

namespace outboxd::test {
namespace {

using Rules = std::vector<std::string>;

TEST_CASE("a rule allows its one verb, on its one collection or on the types that match") {
  struct Row {
    const char* rule;
    Right right;
    const char* allowed;
    const char* refused;
  };
  static constexpr Row rows[] = {
      {"orders:read", Right::read, "orders", "orders2"},
      {"orders:create", Right::create, "orders", "order"},
      {"orders:update", Right::update, "orders", "Orders"},
      {"orders:delete", Right::remove, "orders", ""},
      {"till.opened:emit", Right::emit, "till.opened", "till.opened.late"},
      {"till.*:emit", Right::emit, "till.opened", "tills.opened"},
      {"*.rang:emit", Right::emit, "timer.rang", "timer.sprang"},
  };
  for (const Row& row : rows) {
    INFO(row.rule);
    const Rights rights("till", {row.rule});
    for (const Right right : {Right::read, Right::create, Right::update, Right::remove, Right::emit}) {
      CHECK(rights.allows(right, row.allowed) == (right == row.right));
      CHECK_FALSE(rights.allows(right, row.refused));
      CHECK(Rights::all().allows(right, row.refused));
    }
    CHECK_NOTHROW(rights.demand(row.right, row.allowed));
    CHECK(result_or_refusal([&] {
            rights.demand(row.right, row.refused);
            return "allowed";
          }) == "insufficient_scope");
  }
}

TEST_CASE("a narrow token reads only what its rules name, and nothing about the whole box") {
  const Rights rights("till", {"prices:read", "orders:create", "stock:read"});
  CHECK(rights.readable().value() == Rules{"prices", "stock"});
  CHECK(Rights("till", {"orders:create"}).readable().value().empty());
  CHECK_THROWS_AS(rights.demand_all(), Problem);
  CHECK_FALSE(Rights::all().readable());
  CHECK_NOTHROW(Rights::all().demand_all());
}

TEST_CASE("rules that mean nothing are refused, and so are none or over 100") {
  const auto owner_of = [](const Rules& rules) {
    return result_or_refusal([&] { return Rights("till", rules).owner(); });
  };
  for (const char* rule : {"", "orders", "orders:", ":read", ":emit", "orders:write", "orders:READ", "orders:read:read",
                           "*:read", "ord*:update", "a b:create", "a b:emit"}) {
    INFO(rule);
    CHECK(owner_of({"prices:read", rule}) == "invalid_field at allow");
  }
  CHECK(owner_of({}) == "invalid_field at allow");
  CHECK(owner_of(Rules(100, "a:read")) == "till");
  CHECK(owner_of(Rules(101, "a:read")) == "invalid_field at allow");
}

}  // namespace
}  // namespace outboxd::test
