#include "http/server.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include "base/worker.hpp"
#include "domain/limits.hpp"

namespace outboxd {
namespace {

constexpr std::size_t turned_away_kept = 128;

bool secure(Connection& connection, const TlsContext& tls) {
  const auto handshake = connection.start_tls(tls);
  if (handshake == TlsSession::Handshake::plain_http) {
    connection.write(last_words({code::bad_request, "This port speaks only HTTPS", "Use https://."}));
    connection.stop_reading();
  }
  return handshake == TlsSession::Handshake::done;
}

}  // namespace

Server::Server(Descriptor listener, Handler handler, const TlsContext* tls)
    : listener_(std::move(listener)),
      tls_(tls),
      protocol_(std::move(handler)),
      acceptor_([this] { accept_clients(); }) {}

Server::~Server() { stop(0s); }

void Server::stop_intake() {
  if (stopping_.exchange(true)) return;
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  const std::lock_guard lock(mutex_);
  for (const Client& client : clients_) client.connection.interrupt(false);
}

void Server::stop(Duration grace) {
  stop_intake();
  std::unique_lock lock(mutex_);
  left_.wait_for(lock, grace, [this] { return clients_.empty(); });
  for (const Client& client : clients_) client.connection.interrupt(true);
  left_.wait(lock, [this] { return clients_.empty(); });
  lock.unlock();
  if (last_to_leave_.joinable()) last_to_leave_.join();
}

void Server::accept_clients() {
  name_this_thread("http");
  while (!stopping_) {
    Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket) {
      admit(std::move(socket));
    } else if (!stopping_) {
      // Out of descriptors, most likely.
      std::this_thread::sleep_for(20ms);
    }
  }
}

void Server::admit(Descriptor socket) {
  const std::lock_guard lock(mutex_);
  if (clients_.size() >= limits::connections_max) {
    // A TLS client is only hung up on: answering it would take a handshake, and so a thread.
    if (tls_ == nullptr) turn_away(std::move(socket));
    return;
  }
  const auto client = clients_.insert(clients_.end(), {Connection(std::move(socket))});
  try {
    client->thread = std::thread([this, client] { serve(client); });
  } catch (const std::system_error&) {
    clients_.erase(client);
  }
}

void Server::turn_away(Descriptor socket) {
  const std::string bytes =
      last_words({code::overloaded, fmt::format("All {} connections are in use", limits::connections_max),
                  "Reuse connections, and close idle ones."});
  send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  shutdown(socket.get(), SHUT_WR);
  // Kept open for a while: closed with its request unread, it would be reset before the client saw the reply.
  turned_away_.push_back(std::move(socket));
  if (turned_away_.size() > turned_away_kept) turned_away_.pop_front();
}

void Server::serve(std::list<Client>::iterator client) {
  Connection& connection = client->connection;
  const bool ready = tls_ == nullptr || secure(connection, *tls_);
  while (ready && !stopping_ && connection.await_request() && protocol_.serve_one(connection, stopping_)) {
  }
  connection.finish();

  std::unique_lock lock(mutex_);
  std::thread before = std::exchange(last_to_leave_, std::move(client->thread));
  clients_.erase(client);
  left_.notify_all();
  lock.unlock();
  if (before.joinable()) before.join();
}

}  // namespace outboxd
