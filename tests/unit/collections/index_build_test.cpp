#include <fmt/core.h>

#include <deque>
#include <filesystem>

#include "collections/collections.hpp"
#include "collections/queries/aggregate.hpp"
#include "collections/queries/sorter.hpp"
#include "repair/inspection.hpp"
#include "support/catch.hpp"
#include "support/harm.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

/// More than one step gathers, and more than one enters.
constexpr int many = 12'000;

std::string id_of(int number) { return fmt::format("user{:05}", number * 7919 % 100'003); }
std::string email_of(int number) { return fmt::format("mail{}@example.com", number); }

void put_users(Rig& rig, int from, int count, int email_shift = 0, const std::string& collection = "users") {
  for (int start = from; start < from + count; start += 1000) {
    std::deque<JsonText> data;
    WriteRequest request;
    for (int number = start; number < std::min(start + 1000, from + count); ++number) {
      data.push_back(json_object("email", email_of(number + email_shift)));
      request.ops.push_back({.key = {collection, id_of(number)}, .data = data.back().view()});
    }
    write(rig.store->writer(), request);
  }
}

void declare(Collections& collections, const char* json) {
  collections.put("users", CollectionSettings::read(JsonView::trusted(json)), [](bool /*exists*/) {});
}

void run_sql(Rig& rig, const std::string& sql) {
  rig.store->writer().write([&](Transaction& transaction) { transaction.database().script(sql); });
}

bool is_building(Rig& rig) { return rig.count("SELECT count(*) FROM record_indexes WHERE state != 2") > 0; }
std::vector<std::string> findings(Rig& rig) { return survey(*rig.store->readers().open_another()).findings; }

/// The path by which this process can open the sorter's file, which has no name.
std::string scratch_file_in(const DataFolder& folder) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (std::filesystem::read_symlink(entry, closed).string().starts_with(folder.path + "/sort-")) return entry.path();
  }
  FAIL("There is no scratch file");
  return {};
}

}  // namespace

TEST_CASE("a sorter gives every item in order, from memory or from its file") {
  const std::size_t run_bytes = GENERATE(300U, 40'000U, 4'000'000U);
  Rig rig;
  Sorter sorter(*rig.store, run_bytes);
  std::map<std::string, std::string> expected;
  for (int number = 0; number < 3000; ++number) {
    const std::string key = std::string(rig.random.next() % 20, '\0') + rig.random.bytes(rig.random.next() % 30);
    if (expected.emplace(key, id_of(number)).second) sorter.add({key, id_of(number)});
  }
  std::vector<std::pair<std::string, std::string>> given;
  while (const auto item = sorter.next()) given.emplace_back(item->key, item->id);
  CHECK(given == decltype(given)(expected.begin(), expected.end()));
  CHECK_FALSE(sorter.next());
}

TEST_CASE("a sorter's file shows no value, is checked as it is read, and respects the disk's floor") {
  Rig rig;
  Sorter sorter(*rig.store, 1000);
  const auto add_some = [&] {
    for (int number = 0; number < 100; ++number) sorter.add({email_of(number), id_of(number)});
  };
  add_some();
  const std::string path = scratch_file_in(rig.folder);
  const std::string content = read_file(path);
  CHECK(content.size() > 2000);
  CHECK(content.find("example") == std::string::npos);
  CHECK(content.find("user") == std::string::npos);
  flip_bit(path, 100);
  CHECK(problem_code([&] { sorter.next(); }) == "storage_error");

  Sorter refused(*rig.store, 10);
  rig.free_bytes = 0;
  refused.add({"a", "1"});
  CHECK(problem_code([&] { refused.add({"b", "2"}); }) == "disk_full");
}

TEST_CASE("an index ends up right, whatever happens between the steps of its build") {
  Rig rig;
  put_users(rig, 0, many);
  std::optional<Collections> collections(std::in_place, *rig.store);
  declare(*collections, R"({"indexes":[["-email"]]})");
  int step = 0;
  for (; is_building(rig); ++step) {
    collections->step();
    put_users(rig, step * 50, 20, many * (step + 1));
    put_users(rig, many + step, 1);
    rig.remove("users/" + id_of(step * 50 + 30));
    if (step == 2) {
      const auto entries = rig.count("SELECT count(*) FROM index_entries");
      REQUIRE(entries > 1000);
      collections.reset();
      rig.restart(Rig::Stop::kill);
      collections.emplace(*rig.store);
      CHECK(rig.count("SELECT count(*) FROM index_entries") == entries);
    }
    if (step == 6) {
      // As a repair might leave it.
      run_sql(rig, "DELETE FROM index_entries WHERE record_id GLOB '*7'");
      rig.store->writer().write([](Transaction& transaction) { refresh_catalog(transaction.database()); });
    }
  }
  CHECK(step > 7);
  CHECK(findings(rig).empty());
  CHECK(rig.count("SELECT count(*) FROM index_entries") == many);
}

TEST_CASE("a unique rule finds duplicates however far apart they are, and passes over blanks") {
  Rig rig;
  put_users(rig, 0, 6000);
  put_users(rig, 6000, 1, -5001);
  Collections collections(*rig.store);
  CHECK_THROWS_WITH(declare(collections, R"({"unique":[["phone"],["email"]]})"),
                    Catch::Contains(id_of(999)) && Catch::Contains(id_of(6000)));
  rig.remove("users/" + id_of(6000));
  CHECK_NOTHROW(declare(collections, R"({"unique":[["phone"],["email"]]})"));
}

TEST_CASE("a scan in the table's order counts a record whose key is damaged once, and reports it") {
  const std::string harm = GENERATE("collection", "id");
  CAPTURE(harm);
  Rig rig;
  put_users(rig, 0, 5, 0, "others");
  put_users(rig, 0, 1500);
  rig.stop(Rig::Stop::clean);
  const std::string file = read_file(rig.folder.database());
  // The row of the table, and not that of its index or its event.
  for (auto at = file.find("usersuser07919"); at != std::string::npos; at = file.find("usersuser07919", at + 1)) {
    if (file.substr(at, 70).find("mail1@") == std::string::npos) continue;
    flip_bit(rig.folder.database(), at + (harm == "collection" ? 0 : 13));
  }
  rig.start();
  Queries queries(*rig.store, 1h);
  CHECK(aggregate_records(queries, {"users"}, {}).text() == R"([{"group":{},"count":1500}])");
  CHECK(rig.store->damage_signs().pending());
}

}  // namespace outboxd::test
