#include "delivery/queue/queue.hpp"

#include <filesystem>

#include "support/catch.hpp"
#include "support/fakes.hpp"

namespace outboxd::test {

constexpr DestinationId destination{1};

TEST_CASE("the queue's keys sort as their numbers do, and give them back") {
  std::string before;
  for (const std::int64_t each :
       std::initializer_list<std::int64_t>{0, 247, 248, 255, 256, 65'535, 65'536, std::int64_t{1} << 56, INT64_MAX}) {
    const std::string key = key::attempt(Seq{each}, DestinationId{300}, 7);
    CHECK(std::exchange(before, key) < key);
    CHECK(key::numbers_of(key) == std::array<std::int64_t, 3>{each, 300, 7});
    CHECK(key::seq_after_name(key::by_name('g', DestinationId{each}, "things/1", Seq{each})) == Seq{each});
  }
}

TEST_CASE("a group's deliveries are listed in order, whether they are written or not") {
  const TempFolder folder;
  Queue queue(folder.path(), nullptr);
  Backlog& backlog = queue.open_backlog({destination});
  backlog.add({{Seq{1}, "a"}, {Seq{2}, "b"}, {Seq{3}, "a"}}, false);
  backlog.write_out();
  backlog.add({{Seq{4}, "a"}, {Seq{5}, "b"}}, false);
  const auto list = [&](Seq from, Seq below, std::size_t count) {
    std::string seqs;
    for (const Owed& owed : backlog.owed().list_group("a", from, below, count))
      seqs += std::to_string(number(owed.seq));
    return seqs;
  };
  CHECK(list({}, seq_max, 9) == "134");
  backlog.add({{Seq{6}, "a"}}, false);
  CHECK(list(Seq{2}, seq_max, 9) == "346");
  CHECK(list(Seq{2}, Seq{6}, 9) == "34");
  CHECK(list({}, seq_max, 2) == "13");
  CHECK(backlog.owed().unwritten().count() == 3);
}

TEST_CASE("a queue that lacks a stretch of its commits is found out, though it has the last") {
  namespace fs = std::filesystem;
  const TempFolder scratch;
  const std::string path = scratch.path() + "/queue";
  const std::string older = scratch.path() + "/older";
  const auto owe = [&](Seq seq) {
    Queue queue(path, nullptr);
    Backlog& backlog = queue.open_backlog({destination});
    backlog.add({{seq, "a"}}, false);
    backlog.write_out();
    queue.commit();
  };
  owe(Seq{1});
  fs::copy(path, older);
  owe(Seq{2});
  owe(Seq{3});
  for (const auto& file : fs::directory_iterator(path)) {
    if (file.path().extension() == ".log") fs::copy(file.path(), older);
  }
  CHECK_NOTHROW(Queue(path, nullptr).verify({}));
  CHECK_THROWS_AS(Queue(older, nullptr).verify({}), QueueFailure);
}

}  // namespace outboxd::test
