#include "http/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace outboxd {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// Each byte received adds this to a request's deadline, so a client must keep up about 10 kB a second.
constexpr auto time_per_byte = 100us;
constexpr std::size_t read_bytes = 8192;
constexpr auto linger_max = 2s;
constexpr auto handshake_max = 10s;

void set_timeout(int socket, int option, std::chrono::seconds timeout) {
  const timeval value{.tv_sec = timeout.count()};
  setsockopt(socket, SOL_SOCKET, option, &value, sizeof value);
}

}  // namespace

Connection::Connection(Descriptor socket) : socket_(std::move(socket)) {
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  set_timeout(socket_.get(), SO_RCVTIMEO, patience);
  set_timeout(socket_.get(), SO_SNDTIMEO, patience);
}

TlsSession::Handshake Connection::start_tls(const TlsContext& context) {
  tls_ = std::make_unique<TlsSession>(context, socket());
  const auto result = tls_->handshake(steady_clock::now() + handshake_max);
  if (result != TlsSession::Handshake::done) tls_.reset();
  return result;
}

bool Connection::await_request() {
  if (input_.empty() && fill() <= 0) return false;
  deadline_ = steady_clock::now() + patience;
  return true;
}

bool Connection::receive() {
  // The socket's timeout is per read, which a client that drips would never meet.
  const long received = steady_clock::now() < deadline_ ? fill() : -1;
  if (received > 0) deadline_ += received * time_per_byte;
  return received > 0;
}

long Connection::fill() {
  const std::size_t kept = input_.size();
  if (kept > 0 && input_.data() != buffer_.data()) std::memmove(buffer_.data(), input_.data(), kept);
  if (kept == buffer_.size()) buffer_.resize(kept + read_bytes);
  char* const into = buffer_.data() + kept;
  const std::size_t room = buffer_.size() - kept;
  long received = 0;
  if (tls_) {
    received = tls_->read(into, room, steady_clock::now() + patience);
  } else {
    do {
      received = recv(socket(), into, room, 0);
    } while (received < 0 && errno == EINTR);
  }
  input_ = {buffer_.data(), kept + static_cast<std::size_t>(std::max(received, 0L))};
  return received;
}

bool Connection::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const long sent = tls_ ? tls_->write(bytes, steady_clock::now() + patience)
                           : send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent <= 0 && (tls_ || errno != EINTR)) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

bool Connection::is_peer_there() const {
  pollfd watched{.fd = socket(), .events = POLLRDHUP};
  return poll(&watched, 1, 0) <= 0;
}

void Connection::finish() {
  if (tls_) tls_->close();
  tls_.reset();
  if (!stopped_reading_) return;
  shutdown(socket(), SHUT_WR);
  set_timeout(socket(), SO_RCVTIMEO, linger_max);
  for (const auto until = steady_clock::now() + linger_max; steady_clock::now() < until && fill() > 0;) {
    input_ = {};
  }
}

void Connection::interrupt(bool output) const { shutdown(socket(), output ? SHUT_RDWR : SHUT_RD); }

}  // namespace outboxd
