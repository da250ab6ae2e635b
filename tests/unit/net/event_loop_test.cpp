#include "net/event_loop.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <future>

#include "support/catch.hpp"

namespace outboxd::test {
namespace {

/// Takes one byte at each event, and forgets the socket after `count` of them.
std::string read_on(EventLoop& loop, int socket, std::size_t count) {
  std::string bytes;
  std::promise<void> done;
  loop.post([&] {
    loop.watch(socket, EPOLLIN, [&](std::uint32_t /*events*/) {
      if (char byte = 0; read(socket, &byte, 1) == 1) bytes += byte;
      if (bytes.size() < count) return;
      loop.forget(socket);
      done.set_value();
    });
  });
  done.get_future().wait();
  return bytes;
}

}  // namespace

TEST_CASE("a watcher hears until it forgets, and so does the next on that socket or its number") {
  EventLoop loop;
  for (int turn = 0; turn < 2; ++turn) {
    std::array<int, 2> ends{};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    const Descriptor ours(ends[0]);
    const Descriptor theirs(ends[1]);
    REQUIRE(write(theirs.get(), "abcdef", 6) == 6);
    CHECK(read_on(loop, ours.get(), 3) == "abc");
    CHECK(read_on(loop, ours.get(), 2) == "de");
  }
}

}  // namespace outboxd::test
