// What a client sends on one connection, up to the signatures that an inbox reads from it.
#include <sys/socket.h>

#include <array>

#include "base/expect.hpp"
#include "fuzz/input.hpp"
#include "http/protocol/http_protocol.hpp"
#include "sources/webhook/verifier.hpp"

namespace outboxd::test {
namespace {

/// The input and the replies must fit into the socket, since nobody reads on the other side meanwhile.
constexpr std::size_t input_bytes_max = 64 * kib;
constexpr int requests_max = 4;
constexpr std::size_t body_bytes_max = kib;

Reply answer(Request& request) {
  static const Verifier verifier({"a key that no input knows"}, true);
  const std::string body = request.read_body(body_bytes_max, code::bad_request, "The body");
  expect(body.size() <= body_bytes_max, "a body keeps to its limit");
  for (const char* settings : {R"({"verify":"standard"})", R"({"verify":"stripe"})", R"({"verify":"github"})"}) {
    const SignatureClaim claim = Provider::of(JsonView::trusted(settings)).read(request);
    expect(!verifier.fits(claim, body), "no signature fits without the key");
  }
  return {.status = 204};
}

}  // namespace

void fuzz(std::string_view input) {
  static HttpProtocol protocol(answer);
  if (input.size() > input_bytes_max) return;
  std::array<int, 2> ends{};
  expect(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "there is a socket");
  const Descriptor client(ends[0]);
  Connection connection{Descriptor(ends[1])};
  expect(send(client.get(), input.data(), input.size(), 0) == std::ssize(input), "the input fits");
  shutdown(client.get(), SHUT_WR);

  int requests = 0;
  while (requests < requests_max && connection.await_request()) {
    ++requests;
    if (!protocol.serve_one(connection, false)) break;
  }
  std::array<char, 9> start{};
  const long got = recv(client.get(), start.data(), start.size(), MSG_DONTWAIT);
  expect(got <= 0 || std::string_view(start.data(), start.size()) == "HTTP/1.1 ", "a reply starts with its status");
}

}  // namespace outboxd::test
