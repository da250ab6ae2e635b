// Counts what a write costs in things that no machine's speed changes. A bound that must be raised is a slowdown.
#include <fmt/core.h>
#include <sqlite3.h>

#include "collections/catalog.hpp"
#include "support/catch.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

/// Means for one request.
struct Cost {
  double statements = 0;
  double pages = 0;
  double syncs = 0;
};

Cost cost_of(Rig& rig, int requests, const std::function<void(int)>& send) {
  int statements = 0;
  int pages = 0;
  const auto count_pages = [&](Database& database) {
    int unused = 0;
    sqlite3_db_status(database.handle(), SQLITE_DBSTATUS_CACHE_WRITE, &pages, &unused, 1);
  };
  rig.store->writer().take_over([&](Database& database) {
    const auto count = [](unsigned /*kind*/, void* sum, void* /*statement*/, void* /*sql*/) {
      ++*static_cast<int*>(sum);
      return 0;
    };
    sqlite3_trace_v2(database.handle(), SQLITE_TRACE_STMT, count, &statements);
    count_pages(database);
  });
  send(0);
  const int syncs_before = rig.disk.syncs();
  for (int n = 1; n <= requests; ++n) send(n);
  const double syncs = rig.disk.syncs() - syncs_before;
  rig.store->writer().take_over([&](Database& database) {
    sqlite3_trace_v2(database.handle(), 0, nullptr, nullptr);
    count_pages(database);
  });
  const double all = requests + 1;
  return {statements / all, pages / all, syncs / requests};
}

Op put(const std::string& collection, const std::string& id, const JsonText& data) {
  return {.key = {collection, id}, .data = data.view()};
}

}  // namespace

TEST_CASE("costs: a lone write") {
  Rig rig;
  const JsonText reading = JsonText::parse(R"({"sensor":"s1","celsius":21.5,"ok":true})");
  const Cost cost = cost_of(rig, 400, [&](int n) {
    write(rig.store->writer(), {.ops = {put("readings", fmt::format("{:08}", n), reading)}});
  });
  CHECK(cost.statements <= 7.6);
  CHECK(cost.pages <= 4.2);
  CHECK(cost.syncs == 1);
}

TEST_CASE("costs: a sale") {
  Rig rig;
  const auto settings =
      CollectionSettings::read(JsonText::parse(R"({"ids":"sequence","indexes":[["till","@created_at"]]})").view());
  rig.store->writer().write(
      [&](Transaction& transaction) { save_collection(transaction, "orders", &settings, false); });
  const Cost cost = cost_of(rig, 400, [&](int n) {
    const JsonText stock = json_object("left", 1000 - n);
    const JsonText order =
        JsonText::parse(fmt::format(R"({{"till":{},"total":{},"lines":[{{"sku":"tea","count":1}}]}})", n % 3, n));
    WriteRequest sale{.ops = {put("stock", fmt::format("item-{}", n % 50), stock), put("orders", "", order)}};
    sale.ops.back().id = Op::Id::missing;
    sale.idempotency = {fmt::format("{:016x}{:016x}", rig.random.next(), n), std::string(32, 'f')};
    write(rig.store->writer(), sale);
  });
  CHECK(cost.statements <= 20);
  CHECK(cost.pages <= 12.3);
  CHECK(cost.syncs == 1);
}

TEST_CASE("costs: a batch of 100") {
  Rig rig;
  const JsonText record = json_object("text", std::string(300, 'x'));
  const Cost cost = cost_of(rig, 20, [&](int /*n*/) {
    WriteRequest batch;
    while (batch.ops.size() < 100) batch.ops.push_back(put("sales", fmt::format("{:016x}", rig.random.next()), record));
    write(rig.store->writer(), batch);
  });
  CHECK(cost.statements <= 312);
  CHECK(cost.pages <= 150);
  CHECK(cost.syncs == 1);
}

}  // namespace outboxd::test
