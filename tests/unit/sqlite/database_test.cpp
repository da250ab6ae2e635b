#include "sqlite/database.hpp"
#include "support/catch.hpp"

namespace outboxd::test {

TEST_CASE("a query may be run again while its rows are being read") {
  Database database(":memory:", Database::Access::read_write);
  const char* const sql = "SELECT ?1 UNION ALL SELECT ?1 + 1";
  Rows outer = database.query(sql, 10);
  REQUIRE(outer.next());
  CHECK(database.integer(sql, 20) == 20);
  REQUIRE(outer.next());
  CHECK(outer.integer(0) == 11);
}

}  // namespace outboxd::test
