#include <sys/socket.h>

#include <array>
#include <future>
#include <list>

#include "http/protocol/http_protocol.hpp"
#include "http/protocol/memory_budget.hpp"
#include "support/catch.hpp"
#include "support/fakes.hpp"

namespace outboxd::test {
namespace {

const std::string head = "PUT /a HTTP/1.1\r\nName: one\r\n";
const std::string chunked_head = head + "Transfer-Encoding: chunked\r\n\r\n";
const std::vector<std::pair<std::string, std::string>> requests_and_bodies{
    {head + "\r\n", ""},
    {"\r\n" + head + "\r\n", ""},
    {head + "Accept: ,\r\nShare: 5%\r\nContent-Length: 2\r\n\r\n{}", "{}"},
    {chunked_head + "0\r\n\r\n", ""},
    {chunked_head + "00;a\r\nName: two\r\n\r\n", ""},
    {chunked_head + "1\r\n{\r\n0A;a=\"b\"\r\n\"a\":\"\r\n0\"}\r\n0\r\n\r\n", "{\"a\":\"\r\n0\"}"},
};

/// What is made of `bytes` when each read brings at most `piece_max` of them: target, header and body, or the refusal.
std::string parse_in_pieces(std::string_view bytes, std::size_t piece_max, Random& dice) {
  // Such a socket never joins what was sent apart.
  std::array<int, 2> ends{};
  REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0);
  Connection connection{Descriptor(ends[0])};
  for (Connection client{Descriptor(ends[1])}; !bytes.empty();) {
    const std::string_view piece = bytes.substr(0, 1 + dice.next() % piece_max);
    client.write(piece);
    bytes.remove_prefix(piece.size());
  }

  std::string outcome = "bad_request";
  HttpProtocol protocol([&](Request& request) {
    std::string parsed = std::string(request.target()) + " " + request.header("name").value_or("") + " ";
    const std::string refusal = problem_code([&] { parsed += request.read_body(1000, code::record_too_large, "It"); });
    outcome = refusal == "none" ? parsed : refusal;
    return Reply{};
  });
  while (connection.await_request() && protocol.serve_one(connection, false)) {
  }
  return outcome;
}

}  // namespace

TEST_CASE("a request reads the same wherever the network cuts it") {
  SeededRandom dice;
  for (const auto& [request, body] : requests_and_bodies) {
    for (std::size_t turn = 0; turn < 100; ++turn) {
      CAPTURE(request, turn);
      REQUIRE(parse_in_pieces(request, 1 + turn % 10, dice) == "/a one " + body);
    }
  }
}

TEST_CASE("a damaged request is read or refused, and never crashes the parser") {
  SeededRandom dice;
  const std::string_view noise = "\r\n\r\n00f ;=\":\t";
  for (int turn = 0; turn < 2000; ++turn) {
    std::string request = requests_and_bodies[dice.next() % requests_and_bodies.size()].first;
    for (auto faults = 1 + dice.next() % 3; faults > 0; --faults) {
      const std::size_t at = dice.next() % request.size();
      const std::size_t lost = dice.next() % 3;
      const std::string_view added = noise.substr(dice.next() % noise.size());
      request.replace(at, lost, added.substr(0, dice.next() % 3));
    }
    const std::string outcome = parse_in_pieces(request, 1 + dice.next() % 20, dice);
    CAPTURE(request, outcome);
    REQUIRE((outcome == "bad_request" || outcome == "record_too_large" || outcome.find(' ') != std::string::npos));
  }
}

TEST_CASE("large jobs leave room in a budget for smaller ones") {
  MemoryBudget budget(32 * mib);
  std::list<MemoryBudget::Share> shares;
  const auto how_many_fit = [&](std::size_t bytes) {
    int count = 0;
    while (shares.emplace_back(budget).grow(bytes, bytes, 0s)) ++count;
    return count;
  };
  CHECK(how_many_fit(4 * mib) == 6 + 1);
  CHECK(how_many_fit(mib) == 4);
  CHECK(how_many_fit(256 * kib) == 16);
  shares.clear();
  CHECK(how_many_fit(4 * mib) == 6 + 1);
}

TEST_CASE("shares that have filled a budget half way all get to their end") {
  MemoryBudget budget(32 * mib);
  std::list<MemoryBudget::Share> shares;
  for (int count = 0; count < 3; ++count) REQUIRE(shares.emplace_back(budget).grow(8 * mib, 16 * mib, 0s));
  MemoryBudget::Share& first = shares.front();
  REQUIRE(first.grow(30 * mib, 30 * mib, 0s));

  auto last = std::async(std::launch::async, [&] { return shares.back().grow(30 * mib, 30 * mib, 60s); });
  while (!budget.is_awaited()) std::this_thread::yield();
  first.set(0);
  CHECK(last.get());
  CHECK_FALSE(budget.is_awaited());
}

}  // namespace outboxd::test
