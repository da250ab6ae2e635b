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
  epoll_event event{.events = events, .data = {.fd = socket}};
  const bool added = !watchers_.contains(socket);
  if (added) watchers_[socket] = std::move(on_ready);
  epoll_ctl(epoll_.get(), added ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, socket, &event);
}

void EventLoop::forget(int socket) {
  if (watchers_.erase(socket) > 0) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, socket, nullptr);
}

void EventLoop::run() {
  name_this_thread("net");
  std::array<epoll_event, 128> events{};
  while (run_posted()) {
    run_timers();
    const int count = epoll_wait(epoll_.get(), events.data(), static_cast<int>(events.size()), wait_millis());
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
      const auto watcher = watchers_.find(event.data.fd);
      if (watcher == watchers_.end()) continue;
      // A copy, because it may forget its own socket.
      const auto on_ready = watcher->second;
      on_ready(event.events);
    }
  }
}

bool EventLoop::run_posted() {
  std::vector<Task> tasks;
  {
    const Lock lock(mutex_);
    tasks.swap(posted_);
  }
  for (const Task& task : tasks) task();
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
