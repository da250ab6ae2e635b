#include "http/resting_connections.hpp"

#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace outboxd {
namespace {

constexpr std::size_t resting_max = 4096;
constexpr std::uint64_t listeners_turn = 0;

}  // namespace

RestingConnections::RestingConnections(int listener) : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_ || !watch(listener, listeners_turn)) {
    throw std::system_error(errno, std::generic_category(), "The server cannot wait for connections");
  }
}

bool RestingConnections::watch(int socket, std::uint64_t turn) {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = turn}};
  return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket, &event) == 0;
}

void RestingConnections::add(std::unique_ptr<Connection> connection) {
  const Lock lock(mutex_);
  if (resting_.size() == resting_max) take(resting_.begin()->first);
  if (watch(connection->socket(), ++last_turn_)) resting_[last_turn_] = std::move(connection);
}

std::unique_ptr<Connection> RestingConnections::take(std::uint64_t turn) {
  auto node = resting_.extract(turn);
  if (!node) return nullptr;
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, node.mapped()->socket(), nullptr);
  return std::move(node.mapped());
}

RestingConnections::Stirring RestingConnections::wait() {
  std::array<epoll_event, 64> events{};
  const int count = epoll_wait(epoll_.get(), events.data(), static_cast<int>(events.size()), -1);
  Stirring stirring;
  const Lock lock(mutex_);
  for (int at = 0; at < count; ++at) {
    const std::uint64_t turn = events.at(static_cast<std::size_t>(at)).data.u64;
    if (turn == listeners_turn) stirring.has_new_client = true;
    if (auto connection = take(turn)) stirring.woken.push_back(std::move(connection));
  }
  return stirring;
}

void RestingConnections::close_all() {
  const Lock lock(mutex_);
  resting_.clear();
}

}  // namespace outboxd
