#include "http/server.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/worker.hpp"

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

Server::Server(Descriptor listener, Handler handler, const TlsContext* tls, Capacity capacity)
    : listener_(std::move(listener)),
      tls_(tls),
      connections_max_(capacity.connections),
      protocol_(std::move(handler), capacity),
      acceptor_([this] { accept_clients(); }) {}

Server::~Server() { stop(0s); }

void Server::stop_intake() {
  if (stopping_.exchange(true)) return;
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  const Lock lock(mutex_);
  for (const Client& client : clients_) client.connection->interrupt(false);
  resting_.close_all();
}

void Server::stop(Duration grace) {
  stop_intake();
  std::thread last;
  {
    const Lock lock(mutex_);
    const auto all_left = [this]() REQUIRES(mutex_) { return clients_.empty(); };
    left_.wait_for(mutex_, grace, all_left);
    for (const Client& client : clients_) client.connection->interrupt(true);
    left_.wait(mutex_, all_left);
    last = std::move(last_to_leave_);
  }
  if (last.joinable()) last.join();
}

void Server::accept_clients() {
  name_this_thread("http");
  while (!stopping_) {
    RestingConnections::Stirring stirring = resting_.wait();
    for (auto& connection : stirring.woken) {
      const Lock lock(mutex_);
      if (std::ssize(clients_) < connections_max_ || make_room()) start(std::move(connection), false);
    }
    if (!stirring.has_new_client) continue;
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
  const Lock lock(mutex_);
  if (std::ssize(clients_) >= connections_max_ && !make_room()) {
    // A TLS client is only hung up on: answering it would take a handshake, and so a thread.
    if (tls_ == nullptr) turn_away(std::move(socket));
    return;
  }
  start(std::make_unique<Connection>(std::move(socket)), true);
}

void Server::start(std::unique_ptr<Connection> connection, bool is_new) {
  const auto client = clients_.insert(clients_.end(), Client{std::move(connection)});
  try {
    client->thread = std::thread([this, client, is_new] { serve(client, is_new); });
  } catch (const std::system_error&) {
    clients_.erase(client);
  }
}

bool Server::make_room() {
  const auto now = std::chrono::steady_clock::now();
  int staying = 0;
  std::vector<std::pair<Connection::Time, Connection*>> spare;
  for (Client& client : clients_) {
    if (!client.connection->is_evicted()) ++staying;
    if (const auto since = client.connection->spare_since(); since <= now)
      spare.emplace_back(since, client.connection.get());
  }
  if (staying < connections_max_) return true;
  std::ranges::sort(spare);
  return std::ranges::any_of(spare, [](const auto& each) { return each.second->evict(each.first); });
}

void Server::turn_away(Descriptor socket) {
  const std::string bytes =
      last_words({code::overloaded, fmt::format("All {} connections are in use", connections_max_),
                  "Reuse connections, and close idle ones."});
  send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  shutdown(socket.get(), SHUT_WR);
  // Kept open for a while: closed with its request unread, it would be reset before the client saw the reply.
  turned_away_.push_back(std::move(socket));
  if (turned_away_.size() > turned_away_kept) turned_away_.pop_front();
}

void Server::serve(std::list<Client>::iterator client, bool is_new) {
  Connection& connection = *client->connection;
  const bool ready = !is_new || tls_ == nullptr || secure(connection, *tls_);
  bool rests = false;
  while (ready && !rests && !stopping_ && connection.await_request() && protocol_.serve_one(connection, stopping_)) {
    rests = connection.may_rest();
  }
  if (!rests) connection.finish();

  std::thread before;
  {
    const Lock lock(mutex_);
    if (rests && !stopping_) resting_.add(std::move(client->connection));
    before = std::exchange(last_to_leave_, std::move(client->thread));
    clients_.erase(client);
    left_.notify_all();
  }
  if (before.joinable()) before.join();
}

}  // namespace outboxd
