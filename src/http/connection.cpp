#include "http/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

namespace outboxd {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// Each byte received adds this to a request's deadline, so a client must keep up about 10 kB a second.
constexpr auto time_per_byte = 100us;
constexpr std::size_t read_bytes = 8192;
constexpr auto linger_max = 2s;
constexpr auto handshake_max = 10s;

/// A connection is spare once it has sent nothing for this long from its start, or for that long since a reply.
constexpr auto first_request_grace = 1s;
constexpr auto next_request_grace = 10s;
constexpr auto hurried_stint = 1s;

/// Gives a socket call's result in the terms of `TlsSession`.
template <typename Call>
long plainly(Call call) {
  for (;;) {
    const long moved = call();
    if (moved >= 0 || errno != EINTR) return moved < 0 && errno == EAGAIN ? TlsSession::timed_out : moved;
  }
}

}  // namespace

Connection::Connection(Descriptor socket)
    : socket_(std::move(socket)), spare_since_(steady_clock::now() + first_request_grace) {
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  set_stint(patience);
}

void Connection::set_stint(std::chrono::seconds stint) {
  if (std::exchange(stint_, stint) == stint) return;
  const timeval value{.tv_sec = stint.count()};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) setsockopt(socket(), SOL_SOCKET, option, &value, sizeof value);
}

TlsSession::Handshake Connection::start_tls(const TlsContext& context) {
  const Time deadline = steady_clock::now() + handshake_max;
  pollfd watched{.fd = socket(), .events = POLLIN};
  if (poll(&watched, 1, handshake_max / 1ms) == 0 || !become_busy()) return TlsSession::Handshake::failed;
  tls_ = std::make_unique<TlsSession>(context, socket());
  const auto result = tls_->handshake(deadline);
  if (result != TlsSession::Handshake::done) tls_.reset();
  spare_since_ = steady_clock::now() + first_request_grace;
  return result;
}

bool Connection::await_request() {
  has_polled_ = false;
  if (input_.empty()) {
    if (spare_since() == busy) spare_since_ = steady_clock::now() + next_request_grace;
    if (fill() <= 0 || !become_busy()) return false;
  }
  deadline_ = steady_clock::now() + patience;
  return true;
}

bool Connection::evict(Time spare_since) {
  // Its thread may not have woken yet to a request that has come.
  pollfd watched{.fd = socket(), .events = POLLIN};
  if (poll(&watched, 1, 0) != 0 || !spare_since_.compare_exchange_strong(spare_since, evicted)) return false;
  interrupt(true);
  return true;
}

void Connection::hurry_while(std::function<bool()> others_wait) {
  others_wait_ = std::move(others_wait);
  set_stint(others_wait_ ? hurried_stint : patience);
  if (others_wait_) stalled_at_ = steady_clock::now() + stall_max;
}

template <typename Step>
long Connection::persist(Step step) {
  for (auto waited = 0s; waited < patience; waited += stint_) {
    const long moved = step();
    if (others_wait_) {
      const Time now = steady_clock::now();
      stalled_at_ = std::min<Time>(stalled_at_ + std::max(moved, 0L) * time_per_byte, now + stall_max);
      if (stalled_at_ <= now && others_wait_()) break;
    }
    if (moved != TlsSession::timed_out) return moved;
  }
  return -1;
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
  const long received = persist([&] {
    return tls_ ? tls_->read(into, room, steady_clock::now() + stint_)
                : plainly([&] { return recv(socket(), into, room, 0); });
  });
  input_ = {buffer_.data(), kept + static_cast<std::size_t>(std::max(received, 0L))};
  return received;
}

bool Connection::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const long sent = persist([&] {
      return tls_ ? tls_->write(bytes, steady_clock::now() + stint_)
                  : plainly([&] { return send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL); });
    });
    if (sent <= 0) {
      // Nothing may follow a part of a reply, or of a TLS record.
      interrupt(true);
      return false;
    }
    bytes.remove_prefix(static_cast<std::size_t>(sent));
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
  set_stint(linger_max);
  std::array<char, read_bytes> dropped{};
  const Time until = steady_clock::now() + linger_max;
  while (steady_clock::now() < until && recv(socket(), dropped.data(), dropped.size(), 0) > 0) {
  }
}

void Connection::interrupt(bool output) const { shutdown(socket(), output ? SHUT_RDWR : SHUT_RD); }

}  // namespace outboxd
