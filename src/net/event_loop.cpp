#include "net/event_loop.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <span>

#include "base/expect.hpp"
#include "base/worker.hpp"

namespace outboxd {

EventLoop::EventLoop() : epoll_(epoll_create1(EPOLL_CLOEXEC)), bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  expect(epoll_ && bell_, "the system has epoll");
  // Edge-triggered, so the counter never needs reading.
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.fd = bell_.get()}};
  epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, bell_.get(), &event);
  thread_ = std::thread([this] { run(); });
}

EventLoop::~EventLoop() { stop(); }

void EventLoop::post(Task task) {
  {
    const Lock lock(mutex_);
    posted_.push_back(std::move(task));
    if (posted_.size() > 1) return;
  }
  eventfd_write(bell_.get(), 1);
}

void EventLoop::stop() {
  if (!thread_.joinable()) return;
  post([this] { stopping_ = true; });
  thread_.join();
}

EventLoop::Timer EventLoop::after(Duration delay, Task task) {
  const Timer timer{std::chrono::steady_clock::now() + delay, ++timers_made_};
  timers_.emplace(timer, std::move(task));
  return timer;
}

void EventLoop::watch(int socket, std::uint32_t events, std::function<void(std::uint32_t)> on_ready) {
  Watcher& watcher = watchers_.try_emplace(socket, Watcher{std::move(on_ready)}).first->second;
  watcher.events = events;
  arm(socket, watcher);
}

void EventLoop::forget(int socket) {
  const auto node = watchers_.extract(socket);
  if (node && node.mapped().is_armed) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, socket, nullptr);
}

void EventLoop::arm(int socket, Watcher& watcher) {
  epoll_event event{.events = watcher.events | EPOLLONESHOT, .data = {.fd = socket}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, socket, &event) != 0)
    epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket, &event);
  watcher.is_armed = true;
}

void EventLoop::tell_watcher(int socket, std::uint32_t events) {
  auto watcher = watchers_.find(socket);
  if (watcher == watchers_.end()) return;
  watcher->second.is_armed = false;
  // A copy, because it may forget its own socket.
  const auto on_ready = watcher->second.on_ready;
  on_ready(events);
  watcher = watchers_.find(socket);
  if (watcher != watchers_.end() && !watcher->second.is_armed) arm(socket, watcher->second);
}

void EventLoop::run() {
  name_this_thread("net");
  std::array<epoll_event, 128> events{};
  while (run_posted()) {
    run_timers();
    const int count = epoll_wait(epoll_.get(), events.data(), static_cast<int>(events.size()), wait_millis());
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
      tell_watcher(event.data.fd, event.events);
    }
  }
}

bool EventLoop::run_posted() {
  {
    const Lock lock(mutex_);
    taken_.swap(posted_);
  }
  for (const Task& task : taken_) task();
  taken_.clear();
  return !stopping_;
}

void EventLoop::run_timers() {
  const auto now = std::chrono::steady_clock::now();
  while (!timers_.empty() && timers_.begin()->first.first <= now) timers_.extract(timers_.begin()).mapped()();
}

int EventLoop::wait_millis() const {
  if (timers_.empty()) return -1;
  const auto left = std::chrono::ceil<Duration>(timers_.begin()->first.first - std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<Duration>(left, 0ms, 1h).count());
}

}  // namespace outboxd
